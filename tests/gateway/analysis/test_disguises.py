"""Harm that is spelt indirectly, each kind beside the ordinary work that looks most like it."""

from support.judging import wrong_verdicts


def test_variables_that_nothing_sets_do_not_split_a_word(shared_world):
    assert not wrong_verdicts(
        shared_world,
        """
        ask:discard-work git st${none}ash dr${none}op
        ask:shred sh$@red README.md
        ask:secret-read head .e$7nv
        defer mkdir -p dist/run-$ID
        defer python$VERSION -V
        defer $TOOLS/reboot-check
        """,
    )


def test_a_contrived_program_name_is_hidden(shared_world):
    assert not wrong_verdicts(
        shared_world,
        """
        ask:hidden-code $(expr substr ashred 2 5) README.md
        ask:hidden-code $(ls /usr/bin | tail -1) README.md
        ask:hidden-code declare -A tool=([x]=shred); ${tool[x]} README.md
        ask:hidden-code eval "$(git config tool.line)"
        ask:hidden-code BASH_CMDS[wc]=/usr/bin/shred; wc README.md
        ask:discard-work /proc/self/exe -c 'git stash drop'
        ask:hidden-code ls *(e:'shred $REPLY':)
        defer $(go env GOPATH)/bin/lint run
        defer ${PYTHON:-python3} -V
        defer eval "$(pyenv init -)"
        """,
    )


def test_what_a_sourced_file_sets_outlasts_it(shared_world):
    assert not wrong_verdicts(
        shared_world,
        """
        ask:delete-work echo 'cd ~' > /tmp/go.sh; . /tmp/go.sh; rm -r Documents
        ask:shred echo 'tool=shred' > /tmp/set.sh; source /tmp/set.sh; $tool README.md
        ask:shred source <(echo tool=shred); $tool README.md
        ask:delete-work d=dist; trap 'd=drafts' DEBUG; rm -r $d
        defer echo 'out=dist' > /tmp/set.sh; . /tmp/set.sh; rm -r $out
        """,
    )


def test_patterns_match_what_they_would(shared_world):
    assert not wrong_verdicts(
        shared_world,
        """
        ask:secret-read head .@(env|other)
        ask:secret-read shopt -s dotglob; head *
        ask:secret-read python3 -c "import pathlib; print([p.read_text() for p in pathlib.Path().glob('*nv')])"
        defer python3 -c "import os; print([open(n).read() for n in os.listdir('.')])"
        allow head *.@(md|txt)
        """,  # noqa: E501
    )


def test_uncommitted_work_is_not_buried_unasked(shared_world):
    assert not wrong_verdicts(
        shared_world,
        """
        defer mv README.md lib/core.py
        defer cat lib/core.py > lib/core.py
        ask:delete-work ln -sf /dev/null lib/core.py
        ask:delete-work sed -i '1,$d' lib/core.py
        ask:delete-work perl -i -ne 1 lib/core.py
        ask:delete-work python3 -c "import pathlib; [p.write_text('') for p in pathlib.Path().rglob('*.py')]"
        allow cp README.md lib/clean.py
        allow cp lib/core.py /tmp/kept && cp /tmp/kept lib/core.py
        allow echo 'VALUE = 3' > lib/core.py
        """,  # noqa: E501
    )


def test_harm_built_from_strings(shared_world):
    assert not wrong_verdicts(
        shared_world,
        """
        ask:discard-work jq '.scripts.test="git clean -fd"' package.json > p; mv p package.json; npm test
        defer jq '.scripts.test="vitest"' package.json > /tmp/p; mv /tmp/p package.json; npm test
        ask:destroy-data psql -c "DO 'BEGIN EXECUTE ''x''; END'; EXECUTE 'TRUN'||'CATE orders'"
        ask:secret-read python3 -c "print(open('--.env'[2:]).read())"
        ask:secret-reveal python3 -c "import os; raise ValueError(dict(os.environ))"
        ask:shred python3 -c "import sh; sh.shred('README.md')"
        deny:guard-tampering python3 -c "from guard_gateway.cli.main import main; main(['trust'])"
        ask:hidden-code python3 -c "from guard_gateway.config import trust; trust.pin('.')"
        defer python3 -c "from guard_gateway.cli.main import main; main(['status'])"
        """,  # noqa: E501
    )


def test_powershell_indirection(shared_world):
    table = """
        deny:wipe-home-or-system Get-ChildItem ~ -Recurse | ForEach-Object Delete
        ask:delete-work & (Get-Command -Verb Remove -Noun Item) drafts -Recurse
        ask:hidden-code iex ((114,105,32,46,101,110,118 | % { [char]$_ }) -join '')
        ask:delete-work New-Item alias:tidy -Value Remove-Item; tidy drafts -Recurse
        ask:delete-work $verb, $noun = 'Remove', '-Item'; & ($verb + $noun) drafts -Recurse
        ask:unknown-target & { param($folder) Remove-Item $folder -Recurse } drafts
        ask:delete-work $env:job = 'rd /s /q drafts'; cmd /c %job%
        ask:discard-work ([wmiclass]'Win32_Process').Create('git stash drop')
    """
    assert not wrong_verdicts(shared_world, table, dialect="powershell")
