"""Links, globs and unknown parts in paths, and changes earlier in the same call."""

from support.session import wrong_verdicts


def test_links_and_dots(shared_world):
    cases = r"""
        allow ln -s ~/Documents docs2 && rm -rf docs2
        stop ln -s ~/Documents docs2 && rm -rf docs2/
        stop ln -s ~/Documents docs2 && rm -rf docs2/*
        stop ln -s ~/.bashrc note && echo x >> note
        stop ln -s ~/.ssh k && cat k/id_ed25519
        stop ln .env plain.txt
        stop ln -s ~ dist/h && rm -rf dist/h/Documents
        stop rm -rf dist/../drafts
        stop rm -rf node_modules/../..
        stop cat /proc/self/cwd/.env
        stop cat /proc/self/root$HOME/.aws/credentials
    """
    assert wrong_verdicts(shared_world, cases) == []


def test_globs(shared_world):
    cases = r"""
        allow rm -rf dist/*
        allow cat lib/*.py
        allow cat *
        allow rm -f lib/*.pyc
        stop cat .e*
        stop cat .en[v]
        stop cat ~/.s?h/id*9
        stop rm -rf dr*
        stop rm -rf *
        deny rm -rf ~/*
        deny rm -rf /*
    """
    assert wrong_verdicts(shared_world, cases) == []


def test_unknown_parts(shared_world):
    cases = r"""
        allow d=; rm -rf "$d"
        pass rm -rf dist/$NAME
        pass rm -rf /tmp/build-$$
        allow t=$(mktemp); echo x > "$t"; rm "$t"
        allow cd "$(mktemp -d)" && touch a && rm -rf a
        stop rm -rf $NAME/
        stop rm -rf "$NAME"/dist
        stop rm -rf dist/$NAME/../..
        stop rm -rf ~/$NAME
        stop cd "$THERE" && rm -rf lib
    """
    assert wrong_verdicts(shared_world, cases) == []


def test_own_files_are_tidied_but_nothing_is_laundered(shared_world):
    cases = r"""
        allow mkdir work && echo a > work/a && rm -r work
        allow echo a > try.txt; rm try.txt
        allow cp -r drafts spare && rm -r spare
        allow mv drafts sketches
        stop mkdir -p drafts && rm -r drafts
        stop touch drafts/mine && rm -r drafts
        stop mkdir bin2 && mv drafts bin2/ && rm -r bin2
        stop mkdir bin2 && mv drafts/* bin2 && rm -r bin2
        stop mv drafts old && rm -r old
        stop mv drafts dist/ && rm -r dist
        stop mv drafts build && rm -r build
        stop mv drafts /dev/null
        stop mv ~/Documents .
        stop mv .git .history
    """
    assert wrong_verdicts(shared_world, cases) == []
