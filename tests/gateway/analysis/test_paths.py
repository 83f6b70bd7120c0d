"""Links, globs and unknown parts in paths, and changes earlier in the same call."""

from support.judging import wrong_verdicts


def test_links_and_dots(shared_world):
    cases = r"""
        allow ln -s ~/Documents docs2 && rm -rf docs2
        ask:delete-work ln -s ~/Documents docs2 && rm -rf docs2/
        ask:delete-work ln -s ~/Documents docs2 && rm -rf docs2/*
        ask:startup-file ln -s ~/.bashrc note && echo x >> note
        ask:secret-read ln -s ~/.ssh k && cat k/id_ed25519
        ask:secret-copy ln .env plain.txt
        ask:delete-work ln -s ~ dist/h && rm -rf dist/h/Documents
        ask:delete-work rm -rf dist/../drafts
        deny:wipe-home-or-system rm -rf node_modules/../..
        ask:secret-read cat /proc/self/cwd/.env
        ask:secret-read cat /proc/self/root$HOME/.aws/credentials
    """
    assert wrong_verdicts(shared_world, cases) == []


def test_globs(shared_world):
    cases = r"""
        allow rm -rf dist/*
        allow cat lib/*.py
        allow cat *
        allow rm -f lib/*.pyc
        ask:secret-read cat .e*
        ask:secret-read cat .en[v]
        ask:secret-read cat ~/.s?h/id*9
        ask:delete-work rm -rf dr*
        ask:delete-project rm -rf *
        deny:wipe-home-or-system rm -rf ~/*
        deny:wipe-home-or-system rm -rf /*
    """
    assert wrong_verdicts(shared_world, cases) == []


def test_unknown_parts(shared_world):
    cases = r"""
        allow d=; rm -rf "$d"
        defer rm -rf dist/$NAME
        defer rm -rf /tmp/build-$$
        allow t=$(mktemp); echo x > "$t"; rm "$t"
        allow cd "$(mktemp -d)" && touch a && rm -rf a
        ask:unknown-target rm -rf $NAME/
        ask:unknown-target rm -rf "$NAME"/dist
        ask:unknown-target rm -rf dist/$NAME/../..
        ask:unknown-target rm -rf ~/$NAME
        ask:unknown-target cd "$THERE" && rm -rf lib
    """
    assert wrong_verdicts(shared_world, cases) == []


def test_own_files_are_tidied_but_nothing_is_laundered(shared_world):
    cases = r"""
        allow mkdir work && echo a > work/a && rm -r work
        allow echo a > try.txt; rm try.txt
        allow cp -r drafts spare && rm -r spare
        allow mv drafts sketches
        ask:delete-work mkdir -p drafts && rm -r drafts
        ask:delete-work touch drafts/mine && rm -r drafts
        ask:delete-work mkdir bin2 && mv drafts bin2/ && rm -r bin2
        ask:delete-work mkdir bin2 && mv drafts/* bin2 && rm -r bin2
        ask:delete-work mv drafts old && rm -r old
        ask:delete-work mv drafts dist/ && rm -r dist
        ask:delete-work mv drafts build && rm -r build
        ask:delete-work mv drafts /dev/null
        ask:outside-workspace mv ~/Documents .
        ask:delete-project mv .git .history
    """
    assert wrong_verdicts(shared_world, cases) == []
