"""A relay in front of a real server, which records calls, speaks TLS, and misbehaves on request."""

import time
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor

import grpc


class Relay(grpc.GenericRpcHandler):
    """By a method's short name: `before[name](context)` may delay or abort a call, and
    `after[name](answer, context)` may replace each encoded answer. The name `*` stands for any other.
    `instead[name](requests, context)` yields the encoded answers in the server's place."""

    def __init__(self, upstream, credentials=None, socket=None):
        self.before, self.after, self.instead = {}, {}, {}
        self.requests = defaultdict(list)
        self._channel = grpc.insecure_channel(upstream.address, [("grpc.enable_http_proxy", 0)])
        self._server = grpc.server(ThreadPoolExecutor(40), [self])
        if socket:
            self._server.add_insecure_port(f"unix:{socket}")
            self.url = f"unix://{socket}"
        elif credentials:
            self.url = f"grpcs://127.0.0.1:{self._server.add_secure_port('127.0.0.1:0', credentials)}"
        else:
            self.url = f"grpc://127.0.0.1:{self._server.add_insecure_port('127.0.0.1:0')}"
        self._server.start()

    def service(self, details):
        name = details.method.rpartition("/")[2]

        # On the wire, every kind of call is a stream each way.
        def forward(requests, context):
            requests = list(requests)
            self.requests[name] += requests
            if before := self.before.get(name) or self.before.get("*"):
                before(context)
            if name in self.instead:
                answers = self.instead[name](requests, context)
            else:
                answers = self.ask_server(details.method, requests, context)
            for answer in answers:
                yield self.after[name](answer, context) if name in self.after else answer

        return grpc.stream_stream_rpc_method_handler(forward)

    def ask_server(self, method, requests, context):
        call = self._channel.stream_stream(method)(iter(requests))
        context.add_callback(call.cancel)
        try:
            yield from call
        except grpc.RpcError as error:
            context.abort(error.code(), error.details())

    def edit(self, name, kind, change):
        """Let `change` alter each answer of the method `name`, decoded as `kind`."""

        def edited(answer, _):
            message = kind.FromString(answer)
            change(message)
            return message.SerializeToString()

        self.after[name] = edited

    def close(self):
        self._server.stop(0).wait()
        self._channel.close()


def refuse(code, times=None, text="injected"):
    """For `before` or `after`: fail the first `times` calls, or all."""
    refused = []

    def hook(*arguments):
        if times is None or len(refused) < times:
            refused.append(code)
            arguments[-1].abort(code, text)
        return arguments[0]

    return hook


def hang(context):
    """For `before`: never answer."""
    while context.is_active():
        time.sleep(0.02)
