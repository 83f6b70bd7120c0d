"""A program in a real terminal, by way of a tmux server of its own."""

import time


class Terminal:
    def __init__(self, user, command, columns=80):
        self._user = user
        self._socket = user.world.home.parent / "tmux.sock"
        size = ("-x", str(columns), "-y", "60")
        self._tmux("-f", "/dev/null", "new-session", "-d", *size, f"{command}; echo exit=$?; cat")

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._tmux("kill-server")

    def _tmux(self, *words):
        done = self._user.run("tmux", "-S", self._socket, *words)
        assert done.returncode == 0, done.stderr
        return done.stdout

    def screen(self, *flags):
        return self._tmux("capture-pane", "-p", "-S", "-", *flags)

    def wait_for(self, text, seconds=90):
        give_up = time.monotonic() + seconds
        while text not in (screen := self.screen()):
            assert time.monotonic() < give_up, f"{text!r} did not appear in:\n{screen}"
            time.sleep(0.2)
        return screen

    def press(self, *keys):
        self._tmux("send-keys", *keys)

    def type(self, line):
        if line:
            self.press("-l", line)
            time.sleep(0.3)
        self.press("Enter")
