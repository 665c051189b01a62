#include "core/diagnose/operators.h"

#include <array>

#include "core/base/text.h"

namespace dumplens::diagnose {
namespace {

constexpr std::string_view kViewTypes =
    "load depend reshape expanddims squeeze unsqueeze flatten flattengrad identity stopgradient "
    "view viewas contiguous detach clone tensormove";
constexpr std::string_view kFillingTypes =
    "select selectv2 where maskedfill fill fillv2 full fulllike newfull pad padv3 setitem scatter "
    "indexput tensor";
constexpr std::string_view kMaskCarryingTypes =
    "triu tril tile broadcastto expand expandas repeat transpose permute concat cat stack slice "
    "stridedslice split getitem copy add addv2 iadd addn sub mul muls neg div realdiv truediv cast "
    "to type typeas float half bfloat16 maximum minimum reducemax max amax argmaxwithvalue "
    "logsoftmax baddbmm topk sort gather gatherd";
constexpr std::string_view kSoftmaxTypes =
    "softmax softmaxv2 logsoftmax logsoftmaxv2 softmaxcrossentropywithlogits "
    "sparsesoftmaxcrossentropywithlogits scaleddotproductattention flashattentionscore "
    "scaledmaskedsoftmax multiheadattention";
constexpr std::string_view kLinearTypes =
    "add addv2 addn sub mul neg square biasadd matmul batchmatmul conv2d reducesum reducemean";
constexpr std::string_view kLayerTypes =
    "matmul matmulv2 matmulext batchmatmul dense linear addmm conv1d conv2d conv3d convolution "
    "conv2dtranspose depthwiseconv2dnative biasadd batchnorm batchnorm1d batchnorm2d layernorm "
    "groupnorm rmsnorm prelu lstm gru";
constexpr std::string_view kLookupTypes = "gather gatherv2 embedding embeddinglookup";
constexpr std::string_view kCollectiveTypes =
    "allreduce allgather allgatherbase allgatherintotensor reducescatter reducescatterbase "
    "reducescattertensor broadcast alltoall alltoallv alltoallsingle neighborexchange receive recv "
    "irecv hcomallreduce hcomallgather hcomreducescatter hcombroadcast hcomreceive";
constexpr std::string_view kOverflowCheckTypes =
    "floatstatus allfinite npugetfloatstatus npugetfloatstatusv2 npuallocfloatstatus "
    "ampforeachnonfinitecheckandunscale";

// Operand positions, as in MindSpore's signatures.
struct OptimizerSignature {
  std::string_view types;
  uint32_t written_operands, rate, gradient;
};
constexpr std::array<OptimizerSignature, 12> kOptimizerSignatures = {{
    {"applymomentum applykerasmomentum applyadagrad applyadagradv2", 0b11, 2, 3},
    {"adam applyadam", 0b111, 5, 9},
    {"adamweightdecay fusedadamweightdecay", 0b111, 3, 8},
    {"lamb", 0b111, 3, 9},
    {"applyadamax", 0b111, 4, 8},
    {"applyadamwithamsgrad", 0b1111, 6, 7},
    {"applyadadelta", 0b111, 3, 6},
    {"applyrmsprop", 0b111, 3, 4},
    {"applycenteredrmsprop", 0b1111, 5, 4},
    {"applyftrl", 0b111, 4, 3},
    {"applygradientdescent", 0b1, 1, 2},
    {"sgd", 0b101001, 2, 1},
}};

void SetWrites(std::string_view type, Traits& traits) {
  for (const OptimizerSignature& signature : kOptimizerSignatures) {
    if (!IsAmong(type, signature.types)) continue;
    traits.is_optimizer = true;
    traits.written_operands = signature.written_operands;
    traits.rate_operand = signature.rate;
    traits.gradient_operand = signature.gradient;
    return;
  }
  traits.is_optimizer = type.starts_with("apply") || type.starts_with("sparseapply") ||
                        type.find("adam") != std::string_view::npos;
  if (traits.is_optimizer ||
      IsAmong(type, "assign assignadd assignsub scatterupdate scatteradd scattersub")) {
    traits.written_operands = 0b1;
  }
  if (type == "batchnorm") traits.written_operands = 0b11000;  // The moving mean and variance.
}

}  // namespace

std::string CanonicalType(std::string_view type) {
  std::string canonical = Lower(type.substr(type.rfind('.') + 1));
  std::erase(canonical, '_');
  return canonical;
}

bool IsAmong(std::string_view word, std::string_view words) {
  if (word.empty()) return false;
  for (size_t at = words.find(word); at != std::string_view::npos; at = words.find(word, at + 1)) {
    const size_t end = at + word.size();
    if ((at == 0 || words[at - 1] == ' ') && (end == words.size() || words[end] == ' '))
      return true;
  }
  return false;
}

Traits TraitsOf(std::string_view type) {
  const std::string name = CanonicalType(type);
  Traits traits;
  traits.is_view = IsAmong(name, kViewTypes);
  traits.fills = IsAmong(name, kFillingTypes);
  traits.carries_mask = traits.is_view || traits.fills || IsAmong(name, kMaskCarryingTypes);
  traits.is_softmax = IsAmong(name, kSoftmaxTypes);
  traits.keeps_neg_inf = IsAmong(name, kLinearTypes);
  traits.keeps_pos_inf = traits.keeps_neg_inf || IsAmong(name, "relu softmax exp log sqrt");
  traits.is_lookup = IsAmong(name, kLookupTypes);
  traits.is_layer = traits.is_lookup || IsAmong(name, kLayerTypes);
  traits.is_rectifier = IsAmong(name, "relu reluv2 reluv3 relu6 hswish hardswish");
  traits.saturates = IsAmong(name, "sigmoid tanh hsigmoid softmax relu6 softsign");
  traits.is_collective = IsAmong(name, kCollectiveTypes);
  traits.is_data_source = IsAmong(name, "getnext dynamicgetnextv2");
  traits.is_uninitialised = name.starts_with("empty") || name.starts_with("newempty");
  traits.checks_overflow = IsAmong(name, kOverflowCheckTypes);
  SetWrites(name, traits);
  traits.is_gradient = !traits.is_optimizer &&
                       (name.ends_with("grad") || name.find("backprop") != std::string::npos);
  return traits;
}

}  // namespace dumplens::diagnose
