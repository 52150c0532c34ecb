"""python deploy/grpc_client.py photo.jpg painting.png     (needs the 'serving' extra)"""

import grpc
import tensorflow as tf
from client import Inputs, main
from tensorflow_serving.apis import predict_pb2, prediction_service_pb2_grpc


def request(model: str, signature: str, inputs: Inputs) -> predict_pb2.PredictRequest:
    message = predict_pb2.PredictRequest(model_spec={"name": model, "signature_name": signature})
    for name, data in inputs.items():
        message.inputs[name].CopyFrom(tf.make_tensor_proto([data]))
    return message


def predict(server: str, model: str, signature: str, inputs: Inputs) -> bytes:
    # gRPC refuses answers over 4 MB unless told otherwise, and a photo as PNG is larger.
    with grpc.insecure_channel(server, [("grpc.max_receive_message_length", -1)]) as channel:
        service = prediction_service_pb2_grpc.PredictionServiceStub(channel)
        try:
            response = service.Predict(request(model, signature, inputs), timeout=300)
        except grpc.RpcError as error:
            raise OSError(error.details()) from error
    return response.outputs["output_bytes"].string_val[0]


if __name__ == "__main__":
    main(predict, "127.0.0.1:8500")
