"""The proxy on socket pairs. Nothing here looks up a name or opens a network connection."""

import re
import socket
import threading
from contextlib import contextmanager, suppress

import pytest
from hypothesis import given
from hypothesis import strategies as st

from guard_gateway.config.endpoints import Endpoint, listed_by, parse_endpoint
from guard_gateway.sandbox.addresses import forbidden_range
from guard_gateway.sandbox.network import model_endpoints
from guard_gateway.sandbox.proxy import AllowlistProxy, basic_login, parse_request

LABELS = st.from_regex(r"[a-z][a-z0-9-]{0,8}", fullmatch=True)
PIECES = ["example.com", "evil", ".", "..", "-", ":", ":443", "@", "\0", "%00", "/", "\\", "#", "?"]
PIECES += [" ", "\n", "\r\n", "[", "]", "*", "::1", "0x7f", "1", "\u212a", "\u3002", "\u0661", "_"]
ODD = st.lists(st.sampled_from(PIECES), max_size=6).map("".join)


@given(ODD | st.text(max_size=20), st.sampled_from(["CONNECT {}", "GET http://{}/"]), st.booleans())
def test_whatever_matches_is_a_plain_name_below_the_listed_one(text, form, ends_well):
    text += ".example.com:443" * ends_well
    with suppress(ValueError):
        endpoint = parse_request(f"{form.format(text)} HTTP/1.1".encode()).endpoint
        assert parse_endpoint(str(endpoint)) == endpoint
        if endpoint.is_in(listed_by(["*.example.com"])):
            assert re.fullmatch(r"([a-z0-9-]+\.)+example\.com", endpoint.host)


@given(st.lists(LABELS, min_size=1, max_size=4).map(".".join), LABELS, st.integers(1, 65535))
def test_case_and_a_last_dot_do_not_count_and_a_star_matches_at_a_dot(name, more, port):
    assert parse_endpoint(f"{name.upper()}.:{port}") == (name, port)
    listed = listed_by([f"*.{name}:{port}"])
    hosts = (f"{more}.{name}", name, more + name, f"{name}.{more}0.0a")
    assert [Endpoint(host, port).is_in(listed) for host in hosts] == [True, False, False, False]
    assert not Endpoint(hosts[0], port + 1).is_in(listed)


@given(st.binary(max_size=40))
def test_any_header_is_parsed_or_refused(junk):
    with suppress(ValueError):
        request = parse_request(b"GET http://a.test/ HTTP/1.1\r\nX: " + junk)
        assert not any(re.search(rb"[\0\r\n]", line) for line in request.fields)


@pytest.mark.parametrize(
    "text", ["2130706433", "0x7f.1", "127.1", "010.0.0.1", "a..b", "a\0.b", ""]
)
def test_odd_spellings_are_no_names(text):
    with pytest.raises(ValueError, match=r"name|octet|zeros"):
        parse_endpoint(text, 443)


def test_the_forbidden_ranges():
    forbidden = ["127.0.0.1", "127.9.9.9", "0.0.0.0", "169.254.169.254", "224.0.0.1", "::", "::1"]
    forbidden += ["100.100.100.200", "168.63.129.16", "192.0.0.192", "fe80::1%eth0", "ff02::1"]
    forbidden += ["fd00:ec2::254", "::127.0.0.1", "::ffff:127.0.0.1", "::ffff:a9fe:a9fe"]
    forbidden += ["64:ff9b::a9fe:a9fe", "2002:7f00:1::", "255.255.255.255"]
    others = ["10.0.0.1", "192.168.1.1", "192.0.2.1", "2001:db8::1", "fd12::1", "::ffff:10.0.0.1"]
    assert [each for each in forbidden + others if forbidden_range(each)] == forbidden


def test_a_hosts_models():
    given = ["https://u:p@a.test/v1", "http://localhost:11434", "b.test:443", "${URL}", "http://["]
    assert [*map(str, model_endpoints(given))] == ["a.test:443", "localhost:11434", "b.test:443"]


@contextmanager
def asked(request, allow=("a.test",), addresses=("192.0.2.1",), **more):
    """The client's end, the server's end, and what the proxy did. 192.0.2.9 is forbidden."""
    did = []
    (client, near), (far, server) = socket.socketpair(), socket.socketpair()
    proxy = AllowlistProxy(
        lambda: listed_by(allow),
        lambda endpoint, leads_to: did.append(f"refuse {endpoint} {leads_to}") or "No.",
        resolve=lambda endpoint: did.append(f"resolve {endpoint.host}") or addresses,
        forbidden=lambda address: "odd" if address == "192.0.2.9" else None,
        connect=lambda endpoint: did.append(f"connect {endpoint}") or far,
        **more,
    )
    thread = threading.Thread(target=proxy.serve, args=(near,))
    with near, far, client, server, client.makefile("rb") as back, server.makefile("rb") as on:
        thread.start()
        client.sendall(request)
        client.shutdown(socket.SHUT_WR)
        server.shutdown(socket.SHUT_WR)
        thread.join()
        near.close()
        far.close()
        yield back.read(), on.read(), did


TUNNEL = b"CONNECT a.test:443 HTTP/1.1\r\n\r\n"


def test_a_tunnel_goes_to_the_address_that_was_checked():
    with asked(TUNNEL + b"early", addresses=("192.0.2.9", "192.0.2.1")) as (reply, sent, did):
        assert (reply[9:12], sent) == (b"200", b"early")
        assert did == ["resolve a.test", "connect 192.0.2.1:443"]


def test_a_name_that_is_not_listed_is_not_looked_up():
    with asked(TUNNEL, allow=()) as (reply, _, did):
        assert (reply[9:12], did) == (b"403", ["refuse a.test:443 None"])


def test_a_forbidden_address_must_itself_be_listed():
    with asked(TUNNEL, addresses=("192.0.2.9",)) as (_, _, did):
        assert did == ["resolve a.test", "refuse a.test:443 192.0.2.9, which is odd"]
    with asked(TUNNEL, ("a.test", "192.0.2.9"), ("192.0.2.9",)) as (_, _, did):
        assert did[-1] == "connect 192.0.2.9:443"


def test_plain_http_gets_the_host_that_was_matched():
    fields = b"Host: other.test\r\nProxy-Authorization: x\r\nAccept: */*\r\n\r\nbody"
    with asked(b"POST http://a.test?q HTTP/1.1\r\n" + fields) as (_, sent, _):
        header = b"POST /?q HTTP/1.1\r\nHost: a.test\r\nAccept: */*\r\nConnection: close"
        assert sent == header + b"\r\n\r\nbody"


def test_the_users_own_proxy_is_gone_through():
    env = {"HTTPS_PROXY": "http://me:pw@outer.test:3128"}
    with asked(TUNNEL, env=env) as (reply, sent, did):
        assert (reply, did[-1]) == (b"", "connect outer.test:3128")
        assert (sent.startswith(TUNNEL[:-2]), basic_login("me", "pw") in sent) == (True, True)
    with asked(TUNNEL, env=env | {"no_proxy": "x,.test"}) as (_, _, did):
        assert did[-1] == "connect 192.0.2.1:443"


@pytest.mark.parametrize(
    ("request_", "login", "status"),
    [(b"GET / HTTP/1.1\r\n\r\n", b"", b"400"), (b"x" * 90000, b"", b"400"), (TUNNEL, b"a", b"407")],
    ids=["no URL", "endless", "no password"],
)
def test_other_requests_are_turned_away(request_, login, status):
    with asked(request_, login=login) as (reply, _, did):
        assert (reply[9:12], did) == (status, [])
