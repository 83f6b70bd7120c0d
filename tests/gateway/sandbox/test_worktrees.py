from guard_gateway.sandbox.worktrees import why_not_for_worktree


def test_only_a_new_plain_folder_beside_the_project_is_opened(world):
    def is_opened(name):
        path, env = str((world.home / name).resolve()), {"PATH": f"{world.home}/tools/exe"}
        return why_not_for_worktree(path, [str(world.project)], str(world.home), env) is None

    opened = ["second", "project-worktrees/fix"]
    refused = ["bin", ".vim", "tools", "Documents", "Documents/new", "../x"]
    assert [*filter(is_opened, opened + refused)] == opened
