"""What agents that do not use the review page get of an original."""

import base64
import zipfile
from pathlib import Path

import pytest

import veriroute
from tests.agents.doubts import choice_task
from tests.agents.mock_llm import YES, Reply, mock_llm
from tests.agents.test_llm import task
from tests.agents.test_spreadsheet import command, rows_of
from tests.originals.files import pdf_bytes
from tests.support.folds import write_rows
from veriroute.agents.chat import request_for
from veriroute.agents.llm import LlmAgent
from veriroute.messages.tasks import Release
from veriroute.originals.process import render_page
from veriroute.settings.llm import LlmSettings
from veriroute.settings.verification import AgentSettings
from veriroute.spreadsheet.questions import write_questions

PDF = pdf_bytes([["Terms"], ["Total 10.00 or 70.00"]])
SETTINGS = (
    '[scorer]\nencoder = "none"\n[assigner]\naudit_share = 0\n[agents.clerk]\ntrusted = true\n'
)


@pytest.fixture
def data(tmp_path):
    (folder := tmp_path / "data/originals").mkdir(parents=True)
    (folder / "a.pdf").write_bytes(PDF)
    documents = [{"doc_id": "a"}, {"doc_id": "b", "source": "https://127.0.0.1/b.pdf"}]
    reports = [
        {"doc_id": doc_id, "system": system, "output": {"total": total}}
        for doc_id in "ab"
        for system, total in (("x", "10.00"), ("y", "70.00"))
    ]
    write_rows(folder.parent / "documents.jsonl", documents)
    write_rows(folder.parent / "extractions.jsonl", reports)
    return folder.parent


def images_in(request):
    content = request.body["messages"][-1]["content"]
    urls = [] if isinstance(content, str) else [part["image_url"]["url"] for part in content[1:]]
    return [base64.b64decode(url.removeprefix("data:image/jpeg;base64,")) for url in urls]


@pytest.mark.parametrize("given", [{}, {"send_pages": True}])
def test_an_llm_gets_the_values_page_only_if_its_settings_say_so(data, given):
    with mock_llm() as endpoint:
        llm = {"kind": "llm", "base_url": endpoint.url, "model": "m", "trusted": True} | given
        result = veriroute.fuse(
            data, settings={"scorer": {"encoder": "none"}, "agents": {"l": llm}}
        )
    about_a = [request for request in endpoint.requests if request.record["passage"]]
    assert about_a
    assert all(images_in(one) == [render_page(PDF, 2)] * bool(given) for one in about_a)
    assert result.facts.query("doc_id == 'a'")["page"].tolist() == [2, 2]


def test_a_model_that_takes_no_images_is_at_fault_and_is_not_charged():
    with mock_llm() as endpoint:
        endpoint.script = lambda request: Reply(400) if images_in(request) else YES
        settings = AgentSettings(kind="llm", base_url=endpoint.url, model="m", send_pages=True)
        agent = LlmAgent("llm", settings, lambda doc_id: (PDF, 2))
        assert isinstance(agent.answer([task()], 0.0)[0], Release)
    assert "`send_pages`" in agent.trouble.cause


def test_the_reply_schema_lists_the_options():
    choice = choice_task({"pike": 1, "perch": 2})
    schema = request_for(choice, LlmSettings())["response_format"]["json_schema"]["schema"]
    assert schema["properties"]["picked"]["items"]["enum"] == ["1", "2"]
    assert schema["properties"]["unticked"]["items"]["enum"] == ["1.1", "2.1", "2.2"]


def test_a_workbook_links_to_a_copy_of_the_file_or_to_its_address(data, tmp_path):
    (data / "veriroute.toml").write_text(SETTINGS)
    home, book = tmp_path / "home", tmp_path / "ask.xlsx"
    assert command(home, "run", data, "--until-idle").exit_code == 0
    assert "ask-originals" in command(home, "spreadsheet", "export", "clerk", "--out", book).output
    (copy,) = (tmp_path / "ask-originals").iterdir()
    assert copy.read_bytes() == PDF
    assert {row["Original"] for row in rows_of(book)} == {"Page 2", "Open"}
    with zipfile.ZipFile(book) as parts:
        links = parts.read("xl/worksheets/_rels/sheet1.xml.rels").decode().replace("\\", "/")
    assert f'Target="{Path(copy.parent.name, copy.name)}"' in links
    assert 'Target="https://127.0.0.1/b.pdf"' in links


@pytest.mark.parametrize("ocr", [False, True])
def test_a_value_that_only_ocr_lacks_is_not_called_absent(tmp_path, ocr):
    unmarked = task()
    unmarked.marked, unmarked.ocr = "", ocr
    with (tmp_path / "ask.xlsx").open("wb") as out:
        write_questions([unmarked], out)
    assert ("does not contain" in rows_of(tmp_path / "ask.xlsx")[0]["Context"]) != ocr
