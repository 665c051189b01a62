#include "core/dump/facts_codec.h"

#include "core/base/varint.h"

namespace dumplens {
namespace {

constexpr uint64_t kFactsVersion = 1;

// Lists a record's fields once, for both directions: `field` writes or reads each in turn.
template <class Facts, class Field>
void VisitFacts(Facts& facts, Field& field) {
  field(facts.dtype, facts.shape, facts.note);
  if (field.Has(facts.summary)) {
    auto& summary = *facts.summary;
    field(summary.count, summary.nan, summary.pos_inf, summary.neg_inf, summary.zero,
          summary.negative, summary.positive, summary.min, summary.max, summary.mean,
          summary.abs_mean, summary.l2, summary.deviation, summary.first_non_finite,
          summary.has_nan, summary.has_pos_inf, summary.has_neg_inf, summary.finiteness_known);
  }
  if (field.Has(facts.change)) {
    auto& change = *facts.change;
    field(change.compared, change.changed, change.abs_sum, change.square_sum, change.largest,
          change.least_rtol);
  }
  if (field.Has(facts.error)) field(facts.error->code, facts.error->message);
}

class FactsWriter {
 public:
  explicit FactsWriter(Bytes& out) : out_(out) {}

  template <class... Values>
  void operator()(const Values&... values) {
    (Put(values), ...);
  }
  template <class T>
  bool Has(const std::optional<T>& value) {
    Put(value.has_value());
    return value.has_value();
  }

 private:
  template <class T>
  void Put(const T& value) {
    AppendVarint(static_cast<uint64_t>(value), out_);
  }
  template <class T>
  void Put(const std::optional<T>& value) {
    if (Has(value)) Put(*value);
  }
  void Put(double value) { AppendDouble(value, out_); }
  void Put(const std::string& text) { AppendBlob(AsBytes(text), out_); }
  void Put(const Shape& shape) {
    Put(shape.size());
    for (uint64_t extent : shape) Put(extent);
  }
  void Put(const Scalar& value) {
    Put(value.index());
    std::visit([this](auto number) { this->Put(number); }, value);
  }

  Bytes& out_;
};

// After the first failure it reads zeros, so callers check once, at the end.
class FactsReader {
 public:
  explicit FactsReader(ByteView& in) : in_(in) {}

  const Status& status() const { return status_; }

  template <class... Values>
  void operator()(Values&... values) {
    (Get(values), ...);
  }
  template <class T>
  bool Has(std::optional<T>& value) {
    if (Number(1) == 1) value.emplace();
    return value.has_value();
  }

 private:
  template <class T>
  T Checked(Result<T> result) {
    if (status_ && !result) status_ = Fail(result.error());
    return status_ ? *result : T{};
  }
  uint64_t Number(uint64_t largest = UINT64_MAX) {
    const uint64_t number = Checked(TakeVarint(in_));
    if (number <= largest) return number;
    return Checked<uint64_t>(Fail(Code::kDamaged, "a tensor's summary is damaged"));
  }

  template <class T>
  void Get(std::optional<T>& value) {
    if (Has(value)) Get(*value);
  }
  void Get(uint64_t& value) { value = Number(); }
  void Get(bool& value) { value = Number(1) == 1; }
  void Get(double& value) { value = Checked(TakeDouble(in_)); }
  void Get(DType& dtype) { dtype = static_cast<DType>(Number(static_cast<int>(DType::kString))); }
  void Get(Code& code) { code = static_cast<Code>(Number(static_cast<int>(Code::kInternal))); }
  void Get(std::string& text) { text = AsText(Checked(TakeBlob(in_))); }
  void Get(Shape& shape) {
    shape.resize(Number(kMaxTensorRank));
    for (uint64_t& extent : shape) Get(extent);
  }
  void Get(Scalar& value) {
    switch (Number(2)) {
      case 0:
        value = Checked(TakeDouble(in_));
        break;
      case 1:
        value = static_cast<int64_t>(Number());
        break;
      default:
        value = Number();
    }
  }

  ByteView& in_;
  Status status_;
};

}  // namespace

void AppendFacts(const TensorFacts& facts, Bytes& out) {
  FactsWriter writer(out);
  writer(kFactsVersion);
  VisitFacts(facts, writer);
}

Result<TensorFacts> TakeFacts(ByteView& in) {
  const uint64_t version = DL_TRY(TakeVarint(in));
  if (version != kFactsVersion) {
    return Fail(Code::kUnsupported, "its summaries have version {}; this Dumplens reads version {}",
                version, kFactsVersion);
  }
  TensorFacts facts;
  FactsReader reader(in);
  VisitFacts(facts, reader);
  DL_TRY(Status(reader.status()));
  return facts;
}

}  // namespace dumplens
