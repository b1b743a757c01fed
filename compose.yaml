# LocalStack, for `npm start -- --aws-endpoint http://localhost:4566 --built-in-kms`. See docs/localstack.md.
services:
  localstack:
    image: localstack/localstack:2026.08.3
    ports:
      - 127.0.0.1:4566:4566
    environment:
      LOCALSTACK_AUTH_TOKEN: ${LOCALSTACK_AUTH_TOKEN:?LocalStack needs an auth token}
      SERVICES: sqs,kms
    healthcheck:
      test: [CMD, curl, --fail, --silent, "http://127.0.0.1:4566/_localstack/health"]
      interval: 2s
      retries: 60
