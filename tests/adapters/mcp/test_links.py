from support.mcp_wire import call, request

SIGNATURE = "9f2c41d07ab35e68" * 4
PRESIGNED = (
    "https://b.s3.amazonaws.com/a.pdf?X-Amz-Credential=AKIA" + "QWERTYUIOPLKJHGF%2F20260101"
    f"&X-Amz-Expires=600&X-Amz-Signature={SIGNATURE}"
)
ACCOUNT_KEYED = f"https://a.blob.core.windows.net/c?sp=rw&sig={SIGNATURE}"


def link(uri):
    return {"type": "resource_link", "uri": uri, "name": "report"}


def test_a_resource_link_works_or_is_withheld_whole(wire):
    links = [link(PRESIGNED), link(ACCOUNT_KEYED), link(f"https://a.example/?token={SIGNATURE}")]
    first, *others = wire.exchange(call(1, "echo"), {"content": links})["result"]["content"]
    assert first == link(PRESIGNED)
    notice = "guard withheld a resource link, since its address holds a secret."
    assert others == [{"type": "text", "text": notice}] * 2


def test_a_listed_resource_keeps_an_address_that_clients_accept(wire):
    page = {"resources": [{"uri": ACCOUNT_KEYED, "name": "report"}]}
    listed = wire.exchange(request(1, "resources/list"), page)["result"]["resources"]
    assert listed == [{"uri": "guard:withheld", "name": "report"}]
