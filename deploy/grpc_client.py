"""python deploy/grpc_client.py photo.jpg painting.png     (needs the 'serving' extra)"""

from typing import Any

from client import Inputs, main

from tf_i2i.errors import import_extra

# gRPC would refuse answers over 4 MB, which a photo as PNG is, and hand the picture to any http_proxy.
OPTIONS = [("grpc.max_receive_message_length", -1), ("grpc.enable_http_proxy", 0)]


def serving(module: str) -> Any:
    return import_extra(f"tensorflow_serving.apis.{module}", "serving", "the gRPC client")


def request(model: str, signature: str, inputs: Inputs) -> Any:
    message = serving("predict_pb2").PredictRequest(model_spec={"name": model, "signature_name": signature})
    import tensorflow as tf

    for name, data in inputs.items():
        message.inputs[name].CopyFrom(tf.make_tensor_proto([data]))
    return message


def predict(server: str, model: str, signature: str, inputs: Inputs) -> bytes:
    message = request(model, signature, inputs)
    import grpc

    with grpc.insecure_channel(server, OPTIONS) as channel:
        service = serving("prediction_service_pb2_grpc").PredictionServiceStub(channel)
        try:
            response = service.Predict(message, timeout=300)
        except grpc.RpcError as error:
            raise OSError(error.details()) from error
    return response.outputs["output_bytes"].string_val[0]


if __name__ == "__main__":
    main(predict, "127.0.0.1:8500")
