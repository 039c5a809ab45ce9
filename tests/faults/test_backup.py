"""The backup and restore of docs/reliability.md, on servers with the compose file's settings."""

import shutil
from itertools import islice

from tests.support.compose import compose_servers
from tests.support.stack import Stack
from veriroute.agents.kafka import AgentClient
from veriroute.cli.compose import make_passwords
from veriroute.sample.lakes import write_sample

SERVICES = ("reader", "ingest", "ensemble", "scorer", "resolver", "assigner")
SETTINGS = """
scorer.encoder = "none"
assigner.window = "500ms"
agents.expert = { trusted = true, capacity = 10 }
"""


def test_a_restored_deployment_goes_on_where_the_backup_was_taken(tmp_path):
    write_sample(tmp_path / "data", documents=12, labelled=0)
    (tmp_path / "data/veriroute.toml").write_text(SETTINGS)
    with (
        compose_servers(tmp_path) as (kafka, redis),
        Stack(tmp_path / "stack", tmp_path / "data", kafka, redis) as stack,
    ):
        stack.start(*SERVICES).wait_until_idle(lambda status: status.agents["expert"].offered == 10)
        printed = stack.command("credential", "create", "--agent", "expert")
        login = kafka.settings_for(printed, prefix=stack.home.settings.kafka.prefix)
        with AgentClient("expert", login) as client:
            *answered, unread, unanswered = islice(client.tasks(), 5)
            for task in answered:
                client.answer(task, True)
            stack.wait_until_idle(lambda status: status.verdicts == 3)
            before = {fact["id"] for fact in stack.facts()}
            stack.stop()
            client.answer(unread, False)

        volumes = {"kafka": kafka.data, "redis": redis.data, "home": stack.folder / "home"}
        kafka.stop()
        redis.stop()
        for name, folder in volumes.items():
            archive = shutil.make_archive(tmp_path / "backup" / name, "tar", folder)
            shutil.rmtree(folder)
            shutil.unpack_archive(archive, folder, filter="data")
        for password in (tmp_path / "secrets").iterdir():  # they are no part of a backup
            password.unlink()
        make_passwords(tmp_path / "secrets")
        kafka.start()
        redis.start()

        stack.start(*SERVICES)
        with AgentClient("expert", login) as client:
            client.answer(unanswered, True)
            for task in islice(client.tasks(), 5):
                client.answer(task, True)
        expert = stack.wait_until_idle(lambda status: status.verdicts == 10).agents["expert"]
        assert (expert.paid, expert.offered, expert.claimed) == (10, 0, 0)
        facts = stack.facts()
        assert {fact["id"] for fact in facts} == before
        said = [verdict["verdict"] for fact in facts for verdict in fact["verdicts"]]
        assert sorted(said) == [False] + [True] * 9
        logs = "".join(process.recent_output for process in stack.processes.values())
        assert not any(
            (tmp_path / "secrets" / one).read_text() in logs for one in ("kafka", "redis")
        )
