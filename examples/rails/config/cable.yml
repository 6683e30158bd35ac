development:
  adapter: hawser
  url: grpc://127.0.0.1:50051
  worker_url: grpc://127.0.0.1:50052
