"""A real EVM, py-evm, behind as much JSON-RPC as our clients use, on loopback."""

import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

import eth_abi
import vyper
from eth_tester import EthereumTester, PyEVMBackend
from eth_tester.exceptions import TransactionFailed

SOURCE = Path(__file__).with_name("ledger.vy")


class Node:
    """A chain on which the ledger is deployed. Each transaction is a block.

    `aliases` maps an address in a catalog to the one that stands in for it here.
    """

    def __init__(self):
        self.chain = EthereumTester(PyEVMBackend())
        self.accounts = self.chain.get_accounts()
        self.aliases = {}
        self.requests = []
        formats = ["bytecode", "method_identifiers"]
        self._built = vyper.compile_code(SOURCE.read_text(), output_formats=formats)
        self.ledger = self._send(data=self._built["bytecode"])["contract_address"]
        self._server = HTTPServer(("127.0.0.1", 0), _Handler)
        self._server.node = self
        self.url = f"http://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=[0.01]).start()

    def close(self):
        self._server.shutdown()
        self._server.server_close()

    def transact(self, signature, *arguments):
        """Call the ledger from the first account, and give the receipt. Strings are bytes."""
        selector = int(self._built["method_identifiers"][signature], 16)
        types = signature.partition("(")[2][:-1].replace("string", "bytes").split(",")
        data = f"0x{selector:08x}{eth_abi.encode(types, arguments).hex()}"
        return self._send(to=self.ledger, data=data)

    def answer(self, method, params):
        self.requests.append((method, params))
        try:
            return {"result": getattr(self, method)(*params)}
        except TransactionFailed as failure:
            return {"error": {"code": 3, "message": f"execution reverted: {failure}"}}

    def eth_call(self, call, block):
        call = call | {"from": self.accounts[0], "to": self._address(call["to"])}
        return self.chain.call(call, _block(block))

    def eth_getLogs(self, wanted):
        logs = self.chain.get_logs(
            _block(wanted["fromBlock"]),
            _block(wanted["toBlock"]),
            self._address(wanted["address"]),
            wanted["topics"],
        )
        return [
            {
                "address": log["address"].lower(),
                "topics": log["topics"],
                "data": log["data"],
                "blockNumber": hex(log["block_number"]),
                "transactionHash": log["transaction_hash"],
                "logIndex": hex(log["log_index"]),
                "removed": False,
            }
            for log in logs
        ]

    def _address(self, address):
        return self.aliases.get(address, address)

    def _send(self, **transaction):
        sent = {"from": self.accounts[0], "gas": 3_000_000} | transaction
        receipt = self.chain.get_transaction_receipt(self.chain.send_transaction(sent))
        assert receipt["status"] == 1
        return receipt


def _block(text):
    return int(text, 16) if text.startswith("0x") else text


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        message = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        answer = self.server.node.answer(message["method"], message["params"])
        body = json.dumps({"jsonrpc": "2.0", "id": message["id"]} | answer).encode()
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, *_):
        pass
