FROM debian:12-slim AS build
# GCC 16 from conda-forge, made to build against Debian's libraries. Its zlib would hide Debian's.
COPY --from=mambaorg/micromamba:2 /bin/micromamba /usr/local/bin/
RUN apt-get update && apt-get install -y --no-install-recommends ca-certificates && \
    micromamba create -y -q -p /opt/gcc -c conda-forge "gxx_impl_linux-64=16" && \
    printf '#!/bin/sh\nexec %s --sysroot=/ "$@"\n' /opt/gcc/bin/*-gnu-gcc >/usr/local/bin/gcc && \
    chmod +x /usr/local/bin/gcc && rm /opt/gcc/lib/libz* && \
    echo /opt/gcc/lib >/etc/ld.so.conf.d/00-gcc.conf && ldconfig
WORKDIR /source
COPY . .
RUN tools/package deb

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
