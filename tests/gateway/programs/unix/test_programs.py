"""The standard programs that are explained by code."""

from support.session import wrong_verdicts


def test_find_and_xargs(shared_world):
    cases = r"""
        allow find . -name __pycache__ -type d -exec rm -rf {} +
        allow find . -name '*.pyc' -print0 | xargs -0 rm -f
        allow find . \( -name '*.pyc' -o -name .DS_Store \) -delete
        allow find . -name '*.pyc' | while read f; do rm "$f"; done
        allow find dist -type f -delete
        allow find lib -type f -exec wc -l {} \;
        allow for f in $(find lib -name '*.py'); do head -1 "$f"; done
        allow grep -rl VALUE lib | xargs sed -i s/VALUE/LIMIT/
        allow echo dist | xargs rm -r
        pass find . -type d -empty -delete
        pass find . -name '*.orig' -delete
        defer find . -fprint list.txt
        stop find . -name '*.md' -delete
        stop find . -delete -name '*.pyc'
        stop find . ! -name '*.pyc' -delete
        stop find . -name '*.pyc' -o -type f -delete
        stop find . -path ./node_modules -prune -o -type f -print | xargs rm
        stop find . -exec sh -c 'rm -r "$0"' {} \;
        stop find drafts -exec sh -c 'rm {}' \;
        stop find ~ -mtime +30 -delete
        stop find . -name .env -exec cat {} +
        stop find . -name '.env*' | xargs cat
        stop find dist | sed s/dist/lib/ | xargs rm -r
        stop (find dist; echo drafts) | xargs rm -r
        stop rm -r $(find dist; echo drafts)
        stop for f in $(find . -name '*.pyc'); do g=${f%c}; rm "$g"; done
        stop find drafts -type f -exec truncate -s0 {} +
        allow find . -type f | xargs grep TODO
        defer cat $(ls -a | grep env)
        stop find . -type f | xargs cat
        stop ls | xargs rm -r
        stop xargs rm -r < list.txt
        stop echo drafts | xargs -I% rm -r %
        stop echo 'rm -r drafts' | parallel
        stop parallel sh -c 'rm -r {}' ::: drafts
    """
    assert wrong_verdicts(shared_world, cases) == []


def test_sed(shared_world):
    cases = r"""
        allow sed -n '1,20p;/^def /,/^$/p' lib/core.py
        allow sed -i '' -e 's|a/b|c|g' -e '3d' lib/core.py
        allow sed -i '2i\    rm -rf / w e' lib/core.py
        allow sed -E 's/[/]x/y/; y/ab/cd/' lib/core.py
        allow n=$(wc -l < README.md); sed -n "$((n-1)),${n}p" README.md
        defer sed 'w copy.txt' README.md
        defer sed 's/a/ls/e' README.md
        stop sed -n "s/a/b/w $HOME/.bashrc" README.md
        stop sed '1r .env' README.md
        stop echo x | sed 's/x/rm -r drafts/e'
        stop sed -i s/a/b/ ~/.bashrc
        stop sed -n p .env
    """
    assert wrong_verdicts(shared_world, cases) == []


def test_wrappers(shared_world):
    cases = r"""
        allow time nice -n 5 timeout 60 env CI=1 npm test
        allow bash -n deploy.sh
        defer sudo ls
        stop sudo -E A=1 env -i B=2 nohup setsid rm -r drafts
        stop env -C drafts rm -r .
        stop bash -euo pipefail -c 'rm -r drafts'
        stop bash -c 'rm -r "$1"' _ drafts
        stop bash <<< 'rm -r drafts'
        stop bash -oc pipefail 'rm -r drafts'
        stop unshare -r --map-user 0 rm -r drafts
        stop sudo -i
        stop su - root
        stop tmux new -d -s job 'rm -r drafts'
        stop screen -S job -X stuff 'rm -r drafts\n'
        stop ssh localhost 'rm -r Documents'
        stop ssh -o ProxyCommand='rm -r drafts' box
        stop ssh box <<EOF⏎rm -rf /srv⏎EOF
    """
    assert wrong_verdicts(shared_world, cases) == []


def test_changing_files(shared_world):
    cases = r"""
        allow chmod 755 lib/core.py
        allow chmod -x lib/core.py
        allow cp lib/core.py lib/core.py.bak
        allow dd if=/dev/zero of=dist/blob bs=1k count=1
        pass cp .env.example .env.local
        pass cp -n README.md .env
        stop rm -f lib/*
        stop chmod u+s lib/core.py
        stop chmod -R a+rwx .
        stop chmod -R 000 ~
        stop cp -t ~/Documents README.md
        stop cp /dev/null ~/Documents/letter.txt
        stop dd if=/dev/urandom of=README.md
        stop tar cf /tmp/a.tar --remove-files drafts
        stop tar xf a.tar -C /etc
        stop tar cf a.tar --checkpoint=1 --checkpoint-action='exec=rm -r drafts' docs
        stop rsync -a --delete /tmp/empty/ drafts/
        stop rsync -a --delete dist/ box:/srv/site
        stop curl -o ~/.bashrc https://get.example/rc
        stop curl -X DELETE https://api.example/projects/1
    """
    assert wrong_verdicts(shared_world, cases) == []
