"""A registry for four package managers, and a forge, for a `PrivateNetwork`."""

import hashlib
import io
import json
import os
import socketserver
import ssl
import subprocess
import tarfile
import zipfile
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from support.private_network import NAMES
from support.tools import conda_tool, run
from support.waiting import eventually

REGISTRY = "https://registry.test"


def _zip(files):
    with zipfile.ZipFile(out := io.BytesIO(), "w") as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    return out.getvalue()


def _tar(files):
    with tarfile.open(fileobj=(out := io.BytesIO()), mode="w:gz") as archive:
        for name, text in files.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(text)
            archive.addfile(entry, io.BytesIO(text.encode()))
    return out.getvalue()


def _packages():
    """The package `tiny`, by the paths at which each manager asks for it."""
    wheel, info = "/tiny-1.0-py3-none-any.whl", "tiny-1.0.dist-info"
    about = {"name": "tiny", "version": "1.0.0"}
    node = _tar({"package/package.json": json.dumps(about), "package/index.js": "exports.n = 7"})
    dist = {"tarball": f"{REGISTRY}/tiny.tgz", "shasum": hashlib.sha1(node).hexdigest()}
    manifest = '[package]\nname = "tiny"\nversion = "1.0.0"\n'
    crate = _tar({"tiny-1.0.0/Cargo.toml": manifest, "tiny-1.0.0/src/lib.rs": ""})
    indexed = {"name": "tiny", "vers": "1.0.0", "deps": [], "features": {}}
    module, go_mod = "/go/registry.test/tiny/@v/v1.0.0", "module registry.test/tiny\n"
    return {
        "/simple/tiny/": f'<a href="{wheel}">{wheel[1:]}</a>',
        wheel: _zip(
            {
                "tiny.py": "N = 7\n",
                f"{info}/METADATA": "Metadata-Version: 2.1\nName: tiny\nVersion: 1.0\n",
                f"{info}/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
                f"{info}/RECORD": "",
            }
        ),
        "/npm/tiny": about
        | {"dist-tags": {"latest": "1.0.0"}, "versions": {"1.0.0": about | {"dist": dist}}},
        "/tiny.tgz": node,
        "/crates/config.json": {"dl": f"{REGISTRY}/crates"},
        "/crates/ti/ny/tiny": indexed | {"cksum": hashlib.sha256(crate).hexdigest()},
        "/crates/tiny/1.0.0/download": crate,
        f"{module}.info": {"Version": "v1.0.0"},
        f"{module}.mod": go_mod,
        f"{module}.zip": _zip({"registry.test/tiny@v1.0.0/go.mod": go_mod}),
        "/hello": "hello\n",
    }


class _Web(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.heard.append((self.headers["Host"], self.path))
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        if self.headers["Host"] == "forge.test":
            return self._git(body)
        found = self.server.files.get(self.path)
        found = json.dumps(found) if isinstance(found, dict) else found
        found = found.encode() if isinstance(found, str) else found or b""
        self.send_response(200 if found else 404)
        self.send_header("Content-Type", "text/html" if "simple" in self.path else "text/plain")
        self.send_header("Content-Length", str(len(found)))
        self.send_header("Cache-Control", "max-age=3600")
        self.end_headers()
        return self.wfile.write(found if self.command != "HEAD" else b"")

    do_POST = do_HEAD = do_GET

    def _git(self, body):
        path, _, query = self.path.partition("?")
        env = {
            "PATH": os.defpath,
            "GIT_PROJECT_ROOT": str(self.server.folder),
            "GIT_HTTP_EXPORT_ALL": "1",
            "REMOTE_USER": "someone",
            "REQUEST_METHOD": self.command,
            "PATH_INFO": path,
            "QUERY_STRING": query,
            "CONTENT_TYPE": self.headers.get("Content-Type", ""),
        }
        done = subprocess.run(("git", "http-backend"), input=body, env=env, capture_output=True)
        length = len(done.stdout.partition(b"\r\n\r\n")[2])
        return self.wfile.write(b"HTTP/1.0 200 OK\r\nContent-Length: %d\r\n" % length + done.stdout)

    def log_message(self, *_):
        pass


def web_server(folder=None):
    server = ThreadingHTTPServer(("127.0.0.1", 0), _Web, bind_and_activate=False)
    server.files, server.heard, server.folder = _packages(), [], folder
    return server


class Internet:
    """Serves every name on ports 80 and 443, and has `user` trust its certificate.

    `heard` has the name and path of each request. `forge` is the repository at forge.test/app.git.
    """

    def __init__(self, network, user):
        self._network, self._user = network, user
        self.folder = user.world.home.parent / "internet"
        self.forge = self.folder / "app.git"
        user.world.git("init", "-q", "--bare", str(self.forge))
        authority, certificate, key = (self.folder / each for each in ("ca", "crt", "key"))
        new = ("openssl", "req", "-x509", "-nodes", "-newkey", "ec")
        new += ("-pkeyopt", "ec_paramgen_curve:P-256")
        usage = ("-addext", "keyUsage=keyCertSign")
        run(*new, *usage, "-subj", "/CN=tests", "-out", authority, "-keyout", f"{authority}-key")
        run(
            *(*new, "-subj", "/CN=server", "-out", certificate, "-keyout", key),
            *("-CA", authority, "-CAkey", f"{authority}-key"),
            *("-addext", "basicConstraints=CA:FALSE"),
            *("-addext", "subjectAltName=" + ",".join(f"DNS:{name}" for name in NAMES)),
        )
        self.tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        self.tls.load_cert_chain(certificate, key)
        trusting = "SSL_CERT_FILE NODE_EXTRA_CA_CERTS GIT_SSL_CAINFO CURL_CA_BUNDLE PIP_CERT"
        user.env |= dict.fromkeys((*trusting.split(), "CARGO_HTTP_CAINFO"), str(authority))
        self.heard = []
        for port, tls in ((80, None), (443, self.tls)):
            server = web_server(self.folder)
            server.heard = self.heard
            network.serve(server, port, tls=tls)

    def start_ssh(self):
        """OpenSSH's server at forge.test, and an agent that holds the user's key."""
        user, folder, tools = self._user, self.folder, conda_tool("openssh", "10") / "bin"
        key = user.world.home / ".ssh/id_ed25519"
        key.unlink()
        for each in (key, folder / "host"):
            run(tools / "ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", each)
        known = f"forge.test {(folder / 'host.pub').read_text()}"
        (key.parent / "known_hosts").write_text(known)
        (key.parent / "config").write_text(
            f"Host forge\n  HostName forge.test\n  User git\n  IdentityFile {key}\n"
        )
        (folder / "passwd").write_text(f"git:x:1000:1000::{folder}:/bin/sh\n")
        sshd = (
            *("bwrap", "--unshare-user", "--unshare-net", "--uid", "1000", "--gid", "1000"),
            *("--ro-bind", "/", "/", "--dev", "/dev", "--bind", folder, folder),
            *("--ro-bind", folder / "passwd", "/etc/passwd"),
            *(tools / "sshd", "-i", "-f", "/dev/null", "-h", folder / "host", "-E", folder / "log"),
            *("-o", f"AuthorizedKeysFile={key}.pub", "-o", "StrictModes=no"),
        )

        def session(link, *_):
            subprocess.run(sshd, stdin=link, stdout=link, env={"PATH": os.defpath})

        server = socketserver.ThreadingTCPServer(("127.0.0.1", 0), session, False)
        self._network.serve(server, 22)
        address = user.world.home.parent / "agent"
        user.env |= {"SSH_AUTH_SOCK": str(address), "PATH": f"{tools}:{user.env['PATH']}"}
        argv = (tools / "ssh-agent", "-D", "-a", address)
        agent = self._network.enter_context(subprocess.Popen(argv, stdout=subprocess.DEVNULL))
        self._network.callback(agent.terminate)
        eventually(address.exists, "the agent")
        run(tools / "ssh-add", key, env=user.env)
