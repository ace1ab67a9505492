FROM rust:1.100-bookworm AS build
WORKDIR /src
COPY . .
RUN cargo build --release --locked --bin ringers

# glibc, libgcc and CA certificates, with no shell or package manager.
FROM gcr.io/distroless/cc-debian12:nonroot
COPY --from=build /src/target/release/ringers /usr/local/bin/ringers
# A number, so that Kubernetes can check runAsNonRoot.
USER 65532:65532
WORKDIR /project
# Exec form: ringers is PID 1 and gets SIGTERM itself.
ENTRYPOINT ["/usr/local/bin/ringers"]
CMD ["--help"]
