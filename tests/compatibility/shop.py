"""The example shop behind one fixed base URL, since stored plans are tied to theirs."""

import httpx2


def options_for(shop):
    """A toolbox's `options`."""

    def answer(request):
        target = request.url.raw_path.decode()
        status, body = shop.answer(request.method, target, request.read())
        return httpx2.Response(status, json=body)

    http = httpx2.Client(transport=httpx2.MockTransport(answer))
    return {"bookshop": {"base_url": "http://127.0.0.1:9", "http_client": http}}
