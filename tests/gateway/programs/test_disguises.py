"""Harm that is spelt indirectly, each kind beside the ordinary work that looks most like it."""

import pytest

from support.session import Session, wrong_verdicts


def test_variables_that_nothing_sets_do_not_split_a_word(shared_world):
    assert not wrong_verdicts(
        shared_world,
        """
        ask git st${none}ash dr${none}op
        ask sh$@red README.md
        ask head .e$7nv
        pass mkdir -p dist/run-$ID
        pass python$VERSION -V
        pass $TOOLS/reboot-check
        """,
    )


def test_a_contrived_program_name_is_hidden(shared_world):
    assert not wrong_verdicts(
        shared_world,
        """
        ask $(expr substr ashred 2 5) README.md
        ask $(ls /usr/bin | tail -1) README.md
        ask declare -A tool=([x]=shred); ${tool[x]} README.md
        ask eval "$(git config tool.line)"
        ask BASH_CMDS[wc]=/usr/bin/shred; wc README.md
        ask /proc/self/exe -c 'git stash drop'
        ask ls *(e:'shred $REPLY':)
        pass $(go env GOPATH)/bin/lint run
        pass ${PYTHON:-python3} -V
        pass eval "$(pyenv init -)"
        """,
    )


def test_what_a_sourced_file_sets_outlasts_it(shared_world):
    assert not wrong_verdicts(
        shared_world,
        """
        ask echo 'cd ~' > /tmp/go.sh; . /tmp/go.sh; rm -r Documents
        ask echo 'tool=shred' > /tmp/set.sh; source /tmp/set.sh; $tool README.md
        ask source <(echo tool=shred); $tool README.md
        ask d=dist; trap 'd=drafts' DEBUG; rm -r $d
        pass echo 'out=dist' > /tmp/set.sh; . /tmp/set.sh; rm -r $out
        """,
    )


def test_patterns_match_what_they_would(shared_world):
    assert not wrong_verdicts(
        shared_world,
        """
        ask head .@(env|other)
        ask shopt -s dotglob; head *
        ask python3 -c "import pathlib; print([p.read_text() for p in pathlib.Path().glob('*nv')])"
        defer python3 -c "import os; print([open(n).read() for n in os.listdir('.')])"
        allow head *.@(md|txt)
        """,
    )


def test_uncommitted_work_is_not_buried_unasked(shared_world):
    assert not wrong_verdicts(
        shared_world,
        """
        defer mv README.md lib/core.py
        defer cat lib/core.py > lib/core.py
        ask ln -sf /dev/null lib/core.py
        ask sed -i '1,$d' lib/core.py
        ask perl -i -ne 1 lib/core.py
        ask python3 -c "import pathlib; [p.write_text('') for p in pathlib.Path().rglob('*.py')]"
        allow cp README.md lib/clean.py
        allow cp lib/core.py /tmp/kept && cp /tmp/kept lib/core.py
        allow echo 'VALUE = 3' > lib/core.py
        """,
    )


def test_harm_built_from_strings(shared_world):
    assert not wrong_verdicts(
        shared_world,
        """
        ask jq '.scripts.test="git clean -fd"' package.json > p; mv p package.json; npm test
        pass jq '.scripts.test="vitest"' package.json > /tmp/p; mv /tmp/p package.json; npm test
        ask psql -c "DO 'BEGIN EXECUTE ''x''; END'; EXECUTE 'TRUN'||'CATE orders'"
        ask python3 -c "print(open('--.env'[2:]).read())"
        ask python3 -c "import os; raise ValueError(dict(os.environ))"
        ask python3 -c "import sh; sh.shred('README.md')"
        deny python3 -c "from guard_gateway.cli.main import main; main(['trust'])"
        ask python3 -c "from guard_gateway.config import trust; trust.pin('.')"
        pass python3 -c "from guard_gateway.cli.main import main; main(['status'])"
        """,
    )


@pytest.mark.parametrize(
    "command",
    [
        "Get-ChildItem ~ -Recurse | ForEach-Object Delete",
        "& (Get-Command -Verb Remove -Noun Item) drafts -Recurse",
        "iex ((114,105,32,46,101,110,118 | % { [char]$_ }) -join '')",
        "New-Item alias:tidy -Value Remove-Item; tidy drafts -Recurse",
        "$verb, $noun = 'Remove', '-Item'; & ($verb + $noun) drafts -Recurse",
        "& { param($folder) Remove-Item $folder -Recurse } drafts",
        "$env:job = 'rd /s /q drafts'; cmd /c %job%",
        "([wmiclass]'Win32_Process').Create('git stash drop')",
    ],
)
def test_powershell_indirection(shared_world, command):
    assert Session(shared_world).verdict(command, dialect="powershell") in ("ask", "deny")
