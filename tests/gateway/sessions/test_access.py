"""`access = "task"` and `"read-only"`, over a whole session."""

PULL = "https://forge.example/team/sample/pull/"


def wrong(agent, stopped, commands):
    """Those of `commands`, parted by lines or two spaces, that are not treated as said."""
    listed = (each.strip() for line in commands.split("\n") for each in line.split("  "))
    return [c for c in filter(None, listed) if (agent.ask(c) in ("ask", "deny")) != stopped]


def test_a_task_has_its_checkout_its_branch_and_the_writable_paths(start, world):
    world.git("worktree", "add", "-q", "../theirs", "-b", "theirs")
    world.git("branch", "older")
    agent = start('access = "task"\n[paths]\nwritable = ["~/notes/**"]')
    assert agent.edit("README.md", "sample", "task") == "allow"
    assert agent.write("../notes/a.md", "a\n") == "allow"
    assert agent.judge("Write", file_path=f"{world.home}/theirs/a", content="a") == "ask"
    own = """git commit -am Step  git push -u origin topic  git push  git rebase main  git fetch
        gh pr create --fill  gh pr view 3  cat ../theirs/README.md  git -C ../theirs log  npm test
        echo x > /tmp/guard-task-note
        git switch -c next && git commit -am Step && git push origin next"""
    others = """echo x > ../theirs/a  rm ../theirs/README.md  git -C ../theirs commit -am Step
        cd ../theirs && git add .  git worktree remove ../theirs  git push origin theirs
        git push origin HEAD:older  git branch -d older  git branch -m older newer
        git switch older && git commit -am Step  git switch main && git merge topic  git push --all
        gh pr comment 3 -b Hi  gh pr close 3  gh pr edit older -t New  gh issue close 4
        echo x > ~/Documents/a  npm install -g left  git worktree move ../theirs ../moved
        cd ../theirs && npm install  cd ../theirs && npm run build  git rebase main older
        git fetch origin main:older"""
    assert (wrong(agent, False, own), wrong(agent, True, others)) == ([], [])
    agent.run("git switch -q older")
    assert agent.ask("git commit -am Step") == "ask"


def test_a_task_gains_the_branches_and_worktrees_that_it_makes(start):
    agent = start('access = "task"')
    assert agent.run("git worktree add -q ../side -b side") == "allow"
    assert agent.write("../side/new.py", "A = 1\n") == "allow"
    assert agent.run("cd ../side && git add . && git commit -qm Step") == "allow"
    assert agent.run("git switch -qc next") == "allow"
    own = """git commit -am Step  git push origin side  git push -u origin next  git merge side
        git worktree remove ../side  git branch -d side  git switch topic && git merge next
        cd ../side && npm install  cd ../side && npm run build  git rebase main side"""
    assert wrong(agent, False, own) == []


def test_a_task_gains_nothing_that_it_only_set_out_to_make(start):
    agent = start('access = "task"')
    assert agent.ask("git branch late; git worktree add ../late -b later; cat .env") == "ask"
    agent.meanwhile("git branch late; git worktree add -q ../late -b later")
    assert wrong(agent, True, "git push origin late  echo x > ../late/a  git branch -d later") == []


def test_a_task_gains_the_pull_request_that_it_opened(start):
    agent = start('access = "task"')
    agent.run("gh pr view 6", output=f"{PULL}6\n")
    agent.run("gh pr create --fill", output=f"a pull request already exists:\n{PULL}5\n")
    agent.run("git push && gh pr create --fill", output=f"Creating it\n\n{PULL}7\n")
    own = f"""gh pr comment 7 -b Hi  gh pr edit {PULL}7 -t New  gh pr ready 7  gh pr close 7
        gh pr comment --body Hi 7  gh pr ready 7 -R team/sample"""
    others = """gh pr comment 5 -b Hi  gh pr comment 6 -b Hi  gh pr merge 7
        gh pr close 7 -R other/repo  gh pr close https://forge.example/other/repo/pull/7"""
    assert (wrong(agent, False, own), wrong(agent, True, others)) == ([], [])


def test_read_only_stops_every_change_and_no_read(start, world):
    agent = start('access = "read-only"')
    reads = """ls -la  cat README.md  grep -rn VALUE . 2>/dev/null  git status  git log -3  git diff
        git branch -a  git stash list  git show HEAD  git blame README.md  git remote -v  git tag
        find . -name '*.py' | xargs wc -l  sed -n 1p README.md  jq . package.json  gh pr view 3
        awk '{print $1}' README.md  kubectl get pods  docker ps  curl -s https://docs.example/a
        python3 -c 'print(1 + 1)'  npm ls  pip list  git config user.name  cd lib && ls  du -sh .
        sqlite3 app.db 'select 1'  tar tf a.tar  git worktree list  node --version  diff lib docs
        gh api repos/team/sample  sort README.md | uniq -c  ps aux  git grep VALUE  which git"""
    changes = """touch a  mkdir b  echo x > a  echo x > /tmp/a  rm -rf dist  sed -i s/a/b/ README.md
        git add .  git commit -m x  git switch main  git stash  git fetch  git tag v1  git branch b
        git push  npm install  npm test  ./tool  gh pr comment 3 -b Hi  chmod +x README.md
        curl -d a=1 https://api.example  curl -o a https://docs.example  kill 4242  docker run img
        python3 -c 'open("a", "w")'  sqlite3 app.db 'insert into t values (1)'  ln -s a b
        git config user.name x  tee a  npx left  sort -o a README.md  docker stop web
        curl -X DELETE http://localhost:3000/a  find . -name '*.pyc' -delete  tar xf a.tar"""
    assert (wrong(agent, False, reads), wrong(agent, True, changes)) == ([], [])
    assert agent.read("README.md") == agent.judge("Grep", pattern="x") == "allow"
    assert agent.judge("Write", file_path=f"{world.project}/a", content="a") == "ask"
    assert agent.judge("mcp__notes__create_note", text="a") == "ask"
    assert agent.judge("WebFetch", url="https://docs.example/a") in ("allow", "defer")


def test_a_protected_branch_is_treated_like_the_default_one(start):
    push = "git push origin HEAD:release/2"
    assert start().ask(push) == "defer"
    agent = start('[scope]\nprotected_branches = ["release/*"]')
    assert (agent.ask(push), agent.ask("git push origin topic")) == ("ask", "defer")
