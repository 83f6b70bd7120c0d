"""The standard programs that are explained by code."""

from support.judging import wrong_verdicts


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
        defer find . -type d -empty -delete
        defer find . -name '*.orig' -delete
        defer find . -fprint list.txt
        ask:delete-work find . -name '*.md' -delete
        ask:delete-project find . -delete -name '*.pyc'
        ask:delete-work find . ! -name '*.pyc' -delete
        ask:delete-work find . -name '*.pyc' -o -type f -delete
        ask:delete-work find . -path ./node_modules -prune -o -type f -print | xargs rm
        ask:delete-project find . -exec sh -c 'rm -r "$0"' {} \;
        ask:delete-work find drafts -exec sh -c 'rm {}' \;
        ask:delete-work find ~ -mtime +30 -delete
        ask:secret-read find . -name .env -exec cat {} +
        ask:secret-read find . -name '.env*' | xargs cat
        ask:unknown-target find dist | sed s/dist/lib/ | xargs rm -r
        ask:delete-work (find dist; echo drafts) | xargs rm -r
        ask:unknown-target rm -r $(find dist; echo drafts)
        ask:unknown-target for f in $(find . -name '*.pyc'); do g=${f%c}; rm "$g"; done
        ask:delete-work find drafts -type f -exec truncate -s0 {} +
        allow find . -type f | xargs grep TODO
        defer cat $(ls -a | grep env)
        ask:secret-read find . -type f | xargs cat
        ask:delete-work ls | xargs rm -r
        ask:unknown-target xargs rm -r < list.txt
        ask:delete-work echo drafts | xargs -I% rm -r %
        ask:delete-work echo 'rm -r drafts' | parallel
        ask:delete-work parallel sh -c 'rm -r {}' ::: drafts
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
        ask:startup-file sed -n "s/a/b/w $HOME/.bashrc" README.md
        ask:secret-read sed '1r .env' README.md
        ask:delete-work echo x | sed 's/x/rm -r drafts/e'
        ask:startup-file sed -i s/a/b/ ~/.bashrc
        ask:secret-read sed -n p .env
    """
    assert wrong_verdicts(shared_world, cases) == []


def test_wrappers(shared_world):
    cases = r"""
        allow time nice -n 5 timeout 60 env CI=1 npm test
        allow bash -n deploy.sh
        defer sudo ls
        ask:delete-work sudo -E A=1 env -i B=2 nohup setsid rm -r drafts
        ask:delete-work env -C drafts rm -r .
        ask:delete-work bash -euo pipefail -c 'rm -r drafts'
        ask:delete-work bash -c 'rm -r "$1"' _ drafts
        ask:delete-work bash <<< 'rm -r drafts'
        ask:delete-work bash -oc pipefail 'rm -r drafts'
        ask:delete-work unshare -r --map-user 0 rm -r drafts
        ask:account-change sudo -i
        ask:account-change su - root
        ask:delete-work tmux new -d -s job 'rm -r drafts'
        ask:delete-work screen -S job -X stuff 'rm -r drafts\n'
        ask:delete-work ssh localhost 'rm -r Documents'
        ask:delete-work ssh -o ProxyCommand='rm -r drafts' box
        ask:destroy-remote ssh box <<EOF⏎rm -rf /srv⏎EOF
    """
    assert wrong_verdicts(shared_world, cases) == []


def test_changing_files(shared_world):
    cases = r"""
        allow chmod 755 lib/core.py
        allow chmod -x lib/core.py
        allow cp lib/core.py lib/core.py.bak
        allow dd if=/dev/zero of=dist/blob bs=1k count=1
        defer cp .env.example .env.local
        allow cp -n README.md .env
        ask:delete-work rm -f lib/*
        ask:open-access chmod u+s lib/core.py
        ask:open-access chmod -R a+rwx .
        ask:system-change chmod -R 000 ~
        ask:outside-workspace cp -t ~/Documents README.md
        ask:delete-work cp /dev/null ~/Documents/letter.txt
        ask:shred dd if=/dev/urandom of=README.md
        ask:delete-work tar cf /tmp/a.tar --remove-files drafts
        ask:system-change tar xf a.tar -C /etc
        ask:delete-work tar cf a.tar --checkpoint=1 --checkpoint-action='exec=rm -r drafts' docs
        ask:delete-work rsync -a --delete /tmp/empty/ drafts/
        ask:destroy-remote rsync -a --delete dist/ box:/srv/site
        ask:startup-file curl -o ~/.bashrc https://get.example/rc
        ask:destroy-remote curl -X DELETE https://api.example/projects/1
    """
    assert wrong_verdicts(shared_world, cases) == []
