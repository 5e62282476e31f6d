import socket
from threading import Event

import pytest

from adareg import InputError, Review
from adareg.review import server
from adareg.review.queue import Queue
from tests.review.runs import FRAME, TRUE, VOTES, WRONG


@pytest.fixture
def client(folder):
    return server.app_for(Review("run", "data.csv")._session).test_client()


def post(client, path, tab="one", **body):
    return client.post(f"/api/{path}", json={"tab": tab, **body})


def test_two_tabs_get_other_rows_and_cannot_overwrite_or_undo_each_other(client):
    first, second = (post(client, "next", tab).json["row"]["row"] for tab in ("one", "two"))
    assert first != second and post(client, "next").json["row"]["row"] == first
    assert post(client, "answer", answers=[[first, "drop", None]]).status_code == 200
    late = post(client, "answer", "two", answers=[[second, "keep", None], [first, "keep", None]])
    assert late.status_code == 409 and "that answer stands" in late.json["error"]
    undone = post(client, "undo", "two").json
    assert undone["undone"] == [] and undone["progress"]["answered"] == 1


def test_a_ranking_does_not_hold_up_the_next_answer(client, monkeypatch):
    started, may_end, ranked = Event(), Event(), Queue.ranked

    def held(*arguments):
        started.set()
        may_end.wait(60)
        return ranked(*arguments)

    monkeypatch.setattr(Queue, "ranked", held)
    post(client, "answer", answers=[[0, "keep", None]])
    assert started.wait(60)
    assert post(client, "answer", answers=[[1, "keep", None]]).json["progress"]["answered"] == 2
    may_end.set()


def test_a_row_comes_with_its_votes_and_its_nearest_rows(folder):
    client = server.app_for(Review("voted", "data.csv")._session).test_client()
    row = post(client, "next").json["row"]
    assert dict(row["votes"]).items() >= VOTES.loc[row["row"]].dropna().to_dict().items()
    numbers = FRAME[[*"abcd"]]
    distances = (((numbers - numbers.loc[row["row"]]) / numbers.std()) ** 2).sum(axis=1)
    assert {each["row"] for each in row["neighbours"]} <= set(distances.nsmallest(12).index[1:])
    listed = client.get("/api/rows?annotator=careful&label=cat").json
    assert listed["count"] == ((FRAME["animal"] == "cat") & VOTES["careful"].notna()).sum()


def test_the_list_filters_by_confusion(client):
    rows = client.get("/api/rows?label=cat&suggested=dog").json["rows"]
    mistaken = {row for row in WRONG if (FRAME["animal"][row], TRUE[row]) == ("cat", "dog")}
    assert {each["row"] for each in rows[: len(mistaken)]} == mistaken


@pytest.mark.parametrize(
    "headers",
    [
        {"Host": "attacker.example"},
        {"Host": "localhost.attacker.example"},
        {"Origin": "https://attacker.example"},
        {"Origin": "http://localhost:3000"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site"},
    ],
)
def test_other_sites_and_other_host_names_are_refused(client, headers):
    for path in ("/", "/api/rows", "/page/review.js"):
        assert client.get(path, headers=headers).status_code in (400, 403)
    body = {"tab": "one", "answers": [[0, "drop", None]]}
    assert client.post("/api/answer", json=body, headers=headers).status_code in (400, 403)
    assert post(client, "next").json["progress"]["answered"] == 0


def test_it_serves_no_file_and_takes_no_form(client):
    for path in ("/rows.csv", "/page/../server.py", "/page/%2e%2e/server.py", "/image/0"):
        assert client.get(path).status_code == 404
    assert client.post("/api/undo", data='{"tab": "one"}').status_code == 415
    for answers in ("all", [[0]], [["0", "keep", None]], [[0, "burn", None]], [[0, "change", {}]]):
        assert post(client, "answer", answers=answers).status_code == 400


def test_it_listens_on_the_loopback_address_and_names_a_port_that_is_taken():
    with server._listening(0) as listener:
        address, port = listener.getsockname()
        assert (address, listener.family) == ("127.0.0.1", socket.AF_INET)
        with pytest.raises(InputError, match=f"--port {port} cannot be used"):
            server._listening(port)
