// Runs a SavedModel through the loader that TF Serving uses, with no Python in the process.
//
// Usage: loader VERSION_DIRECTORY SESSION_CONFIG_FILE [--xla]
// Each request is a DictValue of input tensors and the string "signature". Each response is one of
// output tensors, or of the string "failure". A message has its length before it, in eight bytes.

#include <cstdint>
#include <iostream>
#include <string>
#include <utility>
#include <vector>

#include "tensorflow/cc/saved_model/loader.h"
#include "tensorflow/core/protobuf/struct.pb.h"

namespace tensorflow {
void DisableXlaCompilation();  // The wheel has its header, but not all that the header includes.
}

absl::Status Answer(const tensorflow::SavedModelBundle& model, const tensorflow::DictValue& request,
                    tensorflow::DictValue& response) {
  const auto& signature = model.GetSignatures().at(request.fields().at("signature").string_value());
  std::vector<std::pair<std::string, tensorflow::Tensor>> feeds;
  for (const auto& [name, input] : signature.inputs()) {
    tensorflow::Tensor tensor;
    if (!tensor.FromProto(request.fields().at(name).tensor_value())) {
      return absl::InvalidArgumentError(name);
    }
    feeds.emplace_back(input.name(), tensor);
  }
  std::vector<std::string> names, fetches;
  for (const auto& [name, output] : signature.outputs()) {
    names.push_back(name);
    fetches.push_back(output.name());
  }
  std::vector<tensorflow::Tensor> outputs;
  absl::Status status = model.session->Run(feeds, fetches, {}, &outputs);
  for (size_t i = 0; i < outputs.size(); ++i) {
    outputs[i].AsProtoField((*response.mutable_fields())[names[i]].mutable_tensor_value());
  }
  return status;
}

int main(int argc, char** argv) {
  if (argc < 4) tensorflow::DisableXlaCompilation();  // As a server without the flag does.
  tensorflow::SavedModelBundle model;
  tensorflow::SessionOptions options;
  absl::Status status = tensorflow::ReadTextProto(options.env, argv[2], &options.config);
  if (status.ok()) status = tensorflow::LoadSavedModel(options, {}, argv[1], {"serve"}, &model);
  if (!status.ok()) {
    std::cerr << status.message() << "\n";
    return 1;
  }
  uint64_t size;
  while (std::cin.read(reinterpret_cast<char*>(&size), sizeof size)) {
    std::string bytes(size, 0);
    tensorflow::DictValue request, response;
    if (!std::cin.read(bytes.data(), size) || !request.ParseFromString(bytes)) return 1;
    if (status = Answer(model, request, response); !status.ok()) {
      (*response.mutable_fields())["failure"].set_string_value(std::string(status.message()));
    }
    bytes = response.SerializeAsString();
    size = bytes.size();
    std::cout.write(reinterpret_cast<char*>(&size), sizeof size) << bytes << std::flush;
  }
}
