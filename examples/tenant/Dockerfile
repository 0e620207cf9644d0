# Build from the root of the repository:
#   docker build -f examples/tenant/Dockerfile -t aztags-tenant .
FROM golang:1.26 AS build
WORKDIR /src
COPY . .
RUN CGO_ENABLED=0 go -C examples/tenant build -trimpath -o /tenant .

FROM scratch
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /tenant /tenant
USER 65532:65532
ENTRYPOINT ["/tenant"]
