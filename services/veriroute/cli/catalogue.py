"""The list of commands, from which `--help` is written without importing any of them.

A command's module takes up to a second to import, so only the one that is run is loaded.
"""

import importlib
import keyword
from typing import Any

import typer
from typer.core import TyperCommand, TyperGroup

SUMMARIES = {
    "agents": "Steer the agents.",
    "aliases": "List the spellings that people have called the same, or undo one.",
    "check": "Show how a data folder is read, and what is wrong with it.",
    "credential": "Create, list and revoke logins to Kafka.",
    "dead-letters": "List and replay what was refused.",
    "delete": "Erase documents from the home, and keep them out.",
    "demo": "Run the whole pipeline on a synthetic sample.",
    "evaluate": "Compare the systems and the methods on your gold.",
    "explain": "Show a fact's votes, and how each verdict moved it.",
    "export": "Write the accepted facts, or the fused documents.",
    "fit": "Fit a model on a data folder's gold.",
    "import": "Make a data folder from another format.",
    "ingest": "Send what is new in a data folder to the services.",
    "init": "Start a data folder, or add a settings file to one.",
    "label-studio": "Exchange tasks with Label Studio, by files.",
    "models": "List, compare and roll back models.",
    "plan": "Predict from your gold what each budget buys.",
    "run": "Run every service in this process.",
    "serve": "Run one service on Kafka and Redis.",
    "spreadsheet": "Have questions answered in a spreadsheet.",
    "status": "Show progress, estimated quality, and each agent's record.",
    "token": "Create, list and revoke the gateway's tokens.",
}


def module_of(command: str) -> str:
    return command.replace("-", "_") + "_" * keyword.iskeyword(command)


class LazyGroup(TyperGroup):
    """Each command is a placeholder with its summary, until it is chosen."""

    def __init__(self, **options: Any) -> None:
        super().__init__(**options)
        for name, summary in SUMMARIES.items():
            self.add_command(TyperCommand(name, help=summary))

    def resolve_command(self, ctx: Any, args: list[str]) -> Any:
        if (name := args[0]) in SUMMARIES:
            module = importlib.import_module(f"veriroute.cli.commands.{module_of(name)}")
            self.add_command(typer.main.get_group(module.app).commands[name])
        return super().resolve_command(ctx, args)
