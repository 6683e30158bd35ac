version: v2
modules:
  - path: proto
lint:
  use:
    - STANDARD
    - COMMENT_MESSAGE
    - COMMENT_RPC
    - COMMENT_SERVICE
  except:
    # The service is `Broker`, and its stream carries frames, not a request and a response.
    - SERVICE_SUFFIX
    - RPC_REQUEST_STANDARD_NAME
    - RPC_RESPONSE_STANDARD_NAME
  ignore_only:
    # A backend's Join, Perform and Leave take and give the same, so that one function can serve all.
    RPC_REQUEST_RESPONSE_UNIQUE:
      - proto/hawser/v1/backend.proto
