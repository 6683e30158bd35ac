"""A channel backend that does no work: its one action returns its data."""

import sys
from concurrent.futures import ThreadPoolExecutor

import grpc

from hawser.v1 import backend_pb2 as pb
from hawser.v1 import backend_pb2_grpc


class Echo(backend_pb2_grpc.ChannelBackendServicer):
    def Describe(self, request, context):
        return pb.DescribeResponse(actions=["echo"])

    def Perform(self, call, context):
        return pb.Effects(effects=[pb.Effect(reply=call.data)])

    def Join(self, call, context):
        return pb.Effects()

    Leave = Join


server = grpc.server(ThreadPoolExecutor(64))
backend_pb2_grpc.add_ChannelBackendServicer_to_server(Echo(), server)
server.add_insecure_port(f"127.0.0.1:{sys.argv[1]}")
server.start()
server.wait_for_termination()
