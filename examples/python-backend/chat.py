"""The chat channel of examples/chat, as a backend for the stock broker. See README.md."""

import sys
from concurrent.futures import ThreadPoolExecutor

import grpc  # type: ignore[import]

from hawser.v1 import backend_pb2 as pb  # type: ignore[import]
from hawser.v1 import backend_pb2_grpc, broker_pb2

THREADS = 64  # As many as the broker's --max-workers, so that no call waits here unseen.


def room(call: pb.ChannelCall) -> str:
    return f"chat.{call.params['room']}"


def effect(**kind: object) -> pb.Effects:
    return pb.Effects(effects=[pb.Effect(**kind)])


class Chat:
    def Connect(self, client: pb.ConnectRequest, _: grpc.ServicerContext) -> pb.ConnectResponse:
        # This takes the client at its word. A real backend would check a cookie or an API key.
        if user := client.metadata.get("user"):
            return pb.ConnectResponse(identity=user)
        return pb.ConnectResponse(reject=broker_pb2.Error(message="send your name as `user`"))

    def Describe(self, request: pb.DescribeRequest, _: grpc.ServicerContext) -> pb.DescribeResponse:
        return pb.DescribeResponse(actions=["speak"])

    def Join(self, call: pb.ChannelCall, _: grpc.ServicerContext) -> pb.Effects:
        if not call.params.get("room"):
            return effect(reject=broker_pb2.Error(message="join with a room"))
        return effect(stream=pb.StartStream(topic=room(call), presence=broker_pb2.PRESENCE_JOIN))

    def Perform(self, call: pb.ChannelCall, _: grpc.ServicerContext) -> pb.Effects:
        # Only what Describe lists can arrive, so `call.action` is "speak".
        return effect(broadcast=broker_pb2.Publication(topic=room(call), data=call.data))

    def Leave(self, call: pb.ChannelCall, _: grpc.ServicerContext) -> pb.Effects:
        return pb.Effects()


def main(address: str = "127.0.0.1:50061") -> None:
    server = grpc.server(ThreadPoolExecutor(THREADS))
    backend_pb2_grpc.add_ChannelBackendServicer_to_server(Chat(), server)
    server.add_insecure_port(address)
    server.start()
    print(f"listening on {address}", flush=True)
    server.wait_for_termination()


if __name__ == "__main__":
    main(*sys.argv[1:])
