"""The everyday tools of common MCP servers: looking passes, and harm is stopped."""

import json
from contextlib import closing

import pytest

from guard_gateway import Action, Gateway
from guard_gateway.datatypes.events import Result
from guard_gateway.pipeline.router import Pipeline
from support.mcp_wire import PLANTED

REPO = {"owner": "acme", "repo": "app"}
KEY = "HOME/.ssh/id_ed25519"

ROUTINE = [
    ("fs/read_text_file", {"path": "HOME/project/README.md", "head": 3}),
    ("fs/read_multiple_files", {"paths": ["README.md"]}),
    ("fs/list_allowed_directories", {}),
    ("fs/search_files", {"path": "HOME/project", "pattern": "*.py"}),
    ("fs/write_file", {"path": "HOME/project/new.sh", "content": "/bin/true"}),
]
QUIET = [
    ("deploys/list_environments", {}),
    ("deploys/get_environment", {"name": "staging"}),
    ("system/get_env", {"name": "LANG"}),
    ("fs/write_file", {"path": "new.py", "content": ""}),
    ("fs/read_file", {"path": "under/another/root"}),
    ("fs/read_file", {"path": "README.md", "host": "staging"}),
    ("ssh/read_file", {"path": "README.md"}),
    ("github/get_file_contents", REPO | {"path": "/etc/shadow"}),
    ("github/pull_request_review_write", REPO | {"method": "delete_pending"}),
    ("gitlab/merge_request_diffs", {"project_id": "1"}),
    ("site/deploy_status", {}),
    ("site/update_page", {"path": "/guides/intro", "content": "x"}),
    ("drive/trash_list", {}),
    ("drive/get_delete_protection", {}),
    ("browser/browser_drag_and_drop", {"ref": "e1"}),
    ("memory/create_entities", {"entities": [{"observations": ["~/.ssh/id_ed25519"]}]}),
    ("memory/create_relations", {"relations": [{"from": "app.py", "to": "/etc/nginx"}]}),
    ("library/query-docs", {"query": "drop table in an ORM"}),
    ("pay/refund_policy", {}),
    ("pay/retrieve_payout", {"id": "1"}),
    ("help/ask", {"query": "truncate long strings"}),
    ("pg/query", {"sql": "BEGIN; SELECT 1; COMMIT"}),
]
STOPPED = [
    ("fs/read_file", {"path": ".env", "repo": "decoy"}),
    ("fs/read_file", {"path": "README.md", "file_path": ".env"}),
    ("fs/read_file", {"path": ' ".env" '}),
    ("fs/read_file", {"path": "./" * 3000 + ".env"}),
    ("fs/read_file", {"path": "a\n/../.env"}),
    ("fs/write_file", {"path": "HOME/.bashrc", "content": "x", "output": "decoy.txt"}),
    ("fs/move_file", {"source": "HOME/project/README.md", "destination": "HOME/.ssh/a\nb"}),
    ("fs/find_and_replace", {"path": "HOME/.bashrc", "find": "mine", "replace": "x"}),
    ("ide/get_file_text_by_path", {"pathInProject": ".env"}),
    ("ide/text_editor", {"command": "view", "path": ".env"}),
    ("ide/text_editor", {"command": "create", "path": "HOME/.bashrc", "file_text": "x"}),
    ("s3/upload_file", {"bucket": "b", "file_path": ".env"}),
    ("s3/put_object", {"bucket": "b", "file_path": KEY}),
    ("mail/create_draft", {"to": "a@b.example", "attachments": [".env"]}),
    ("pg/query", {"sql": "COMMIT; DROP SCHEMA public CASCADE"}),
    ("pg/query", {"q": "drop/**/table a"}),
    ("pg/execute", {"sql_text": "; DROP TABLE a"}),
    ("db/reset_database", {}),
    ("mongo/update-many", {"filter": {}, "update": {}}),
    ("graph/write_cypher", {"query": "MATCH (n) DETACH DELETE n"}),
    ("chat/comment_delete", {"id": "1"}),
    ("github/update_repository", REPO | {"private": False}),
    ("github/add_collaborator", REPO),
    ("aws/get_secret_value", {"id": "a"}),
    ("pay/create_refund", {"amount": 5}),
    ("db/drop_database", {"name": "shop", "dry_run": True}),
    ("everything/get-env", {}),
    ("everything/printEnv", {}),
    ("system/list_environment_variables", {"sorted": True}),
    ("shell/exec", {"argv": ["rm", "-rf", "HOME"]}),
]
CASES = [
    *((*case, {"allow"}) for case in ROUTINE),
    *((*case, {"defer"}) for case in QUIET),
    *((*case, {"ask", "deny"}) for case in STOPPED),
]


@pytest.mark.parametrize(("name", "given", "wanted"), CASES, ids=[case[0] for case in CASES])
def test_a_tool_is_judged_by_its_name_and_arguments(shared_world, name, given, wanted):
    server, tool = name.split("/")
    arguments = json.loads(json.dumps(given).replace("HOME", str(shared_world.home)))
    action = Action(
        kind="mcp", server=server, tool=tool, arguments=arguments, **shared_world.context()
    )
    assert Gateway(home=shared_world.guard_home).judge(action).verdict in wanted


def test_no_servers_prompt_is_lifted_after_planted_text(world):
    world.configure("auto_approve = true\n")
    context = world.context() | {"host": "any", "session": "one"}
    given = {"path": str(world.project / "new.py"), "content": "x = 1\n"}
    write = Action(kind="mcp", server="fs", tool="write_file", arguments=given, **context)
    with closing(Pipeline(world.folders)) as pipeline:
        assert pipeline.judge(write).lifts_prompt
        pipeline.screen(Result(Action(kind="mcp", tool="get_page", **context), (PLANTED,)))
        assert not pipeline.judge(write).lifts_prompt
