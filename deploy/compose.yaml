# MODEL_DIR=/absolute/path/to/models/zebra docker compose -f deploy/compose.yaml up
services:
  serving:
    image: tensorflow/serving:${SERVING_VERSION:-latest}
    environment:
      MODEL_NAME: translator
    command:
      - --enable_batching=true
      - --batching_parameters_file=/etc/batching.config
      - --rest_api_timeout_in_ms=300000
    # The server has no authentication, so only this machine may reach it.
    ports:
      - 127.0.0.1:8500:8500
      - 127.0.0.1:8501:8501
    volumes:
      - ${MODEL_DIR:?set MODEL_DIR to the absolute path that was given to --output}:/models/translator:ro
      - ./batching.config:/etc/batching.config:ro
