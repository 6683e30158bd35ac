FROM debian:12-slim AS build
WORKDIR /source
COPY . .
RUN tools/package

FROM debian:12-slim
RUN --mount=from=build,source=/source/dist,target=/dist \
    apt-get update && \
    apt-get install -y --no-install-recommends ca-certificates /dist/hawser_*.deb && \
    rm -rf /var/lib/apt/lists/*
USER hawser
# Off loopback the broker will not start until it is given TLS and tokens, or each is waived.
ENV HAWSER_LISTEN=0.0.0.0:50051 HAWSER_HTTP_LISTEN=0.0.0.0:9851
EXPOSE 50051 9851
ENTRYPOINT ["hawser-server"]
