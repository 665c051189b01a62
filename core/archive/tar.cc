#include "core/archive/tar.h"

#include <algorithm>
#include <optional>
#include <string>
#include <utility>

#include "core/archive/read_window.h"
#include "core/base/text.h"

namespace dumplens {
namespace {

constexpr uint64_t kMaxTarExtensionBytes = 1 << 20;

std::string_view UpToNul(ByteView field) {
  const std::string_view text = AsText(field);
  return text.substr(0, text.find('\0'));
}

// Octal text or, with the top bit set, big-endian binary.
std::optional<uint64_t> TarNumber(ByteView field) {
  uint64_t value = 0;
  if ((field[0] & 0x80) != 0) {
    for (const uint8_t byte : field.subspan(1)) {
      if (value >> 55 != 0) return std::nullopt;
      value = value << 8 | byte;
    }
    return value;
  }
  for (const char digit : Trim(UpToNul(field))) {
    if (digit < '0' || digit > '7') return std::nullopt;
    value = value * 8 + static_cast<uint64_t>(digit - '0');
  }
  return value;
}

uint64_t PaddedToTarBlocks(uint64_t bytes) {
  return (bytes + kTarBlockBytes - 1) / kTarBlockBytes * kTarBlockBytes;
}

Member::Kind TarKind(char type) {
  switch (type) {
    case '\0':
    case '0':
    case '7':
      return Member::Kind::kFile;
    case '1':
      return Member::Kind::kHardLink;
    case '2':
      return Member::Kind::kSymbolicLink;
    case '5':
    case 'D':
    case 'V':
      return Member::Kind::kFolder;
    default:
      return Member::Kind::kOther;
  }
}

// What GNU and pax records say about the member after them.
struct TarOverrides {
  std::string name, link_target;
  std::optional<uint64_t> size_bytes;
  bool is_sparse = false;
};

// Records are "<length> <key>=<value>\n".
Status ReadPaxRecords(std::string_view text, TarOverrides& overrides) {
  while (!text.empty() && text[0] != '\0') {
    const size_t space = text.find(' ');
    const size_t equals = text.find('=');
    const std::optional<uint64_t> length = ParseUnsigned(text.substr(0, space));
    if (!length || *length > text.size() || space > equals || equals >= *length) {
      return Fail(Code::kDamaged, "a pax record of the tar is damaged");
    }
    const std::string_view key = text.substr(space + 1, equals - space - 1);
    std::string_view value = text.substr(equals + 1, static_cast<size_t>(*length) - equals - 1);
    if (value.ends_with('\n')) value.remove_suffix(1);
    if (key == "path" || key == "GNU.sparse.name") overrides.name = value;
    if (key == "linkpath") overrides.link_target = value;
    if (key == "size") overrides.size_bytes = ParseUnsigned(value);
    if (key.starts_with("GNU.sparse.")) overrides.is_sparse = true;
    text.remove_prefix(static_cast<size_t>(*length));
  }
  return {};
}

class TarLister : public MemberLister {
 public:
  explicit TarLister(SourcePtr archive) : window_(std::move(archive), 32 << 10) {}

  Result<bool> Next(Member& member) override {
    while (true) {
      const ByteView header = DL_TRY(window_.UpTo(next_, kTarBlockBytes));
      if (header.size() < kTarBlockBytes) {
        return Fail(Code::kTruncated, "the tar is cut off: its end marker is missing");
      }
      if (std::all_of(header.begin(), header.end(), [](uint8_t b) { return b == 0; })) return false;
      const std::optional<uint64_t> size = TarNumber(header.subspan(124, 12));
      if (!IsTarHeader(header) || !size) {
        return Fail(Code::kDamaged, "the tar's header at byte {} is damaged", next_);
      }
      const char type = static_cast<char>(header[156]);
      if (std::string_view("LKxXg").find(type) == std::string_view::npos) {
        DL_TRY(TakeMember(header, *size, member));
        return true;
      }
      DL_TRY(TakeExtension(type, *size));
    }
  }

 private:
  Status TakeExtension(char type, uint64_t size) {
    if (size > kMaxTarExtensionBytes) {
      return Fail(Code::kTooLarge, "an extended header of the tar has {}; the limit is {}",
                  ByteCount(size), ByteCount(kMaxTarExtensionBytes));
    }
    const ByteView body = DL_TRY(window_.At(next_ + kTarBlockBytes, static_cast<size_t>(size)));
    if (type == 'L') pending_.name = UpToNul(body);
    if (type == 'K') pending_.link_target = UpToNul(body);
    if (type == 'x' || type == 'X') DL_TRY(ReadPaxRecords(AsText(body), pending_));
    next_ += kTarBlockBytes + PaddedToTarBlocks(size);
    return {};
  }

  Status TakeMember(ByteView header, uint64_t size, Member& member) {
    current_ = std::exchange(pending_, {});
    if (current_.name.empty()) {
      // GNU's magic is "ustar ", and it keeps times where POSIX keeps the prefix.
      if (UpToNul(header.subspan(257, 6)) == "ustar") {
        current_.name.append(UpToNul(header.subspan(345, 155))).append("/");
      }
      current_.name += UpToNul(header.first(100));
    }
    if (current_.link_target.empty()) current_.link_target = UpToNul(header.subspan(157, 100));
    if (current_.is_sparse || header[156] == 'S') {
      return Fail(Code::kUnsupported,
                  "holds sparse files, which are not supported. Repack it without --sparse: "
                  "mkdir dump && tar -xf FILE -C dump && tar -cf dump.tar dump");
    }

    member = {};
    member.kind = TarKind(static_cast<char>(header[156]));
    if (current_.name.ends_with('/')) member.kind = Member::Kind::kFolder;
    member.link_target = current_.link_target;
    FileEntry& entry = member.entry;
    entry.path = current_.name;
    entry.encoding = FileEntry::Encoding::kPlain;
    entry.offset = next_ + kTarBlockBytes;
    entry.size_bytes = entry.packed_bytes = current_.size_bytes.value_or(size);
    if (entry.size_bytes > window_.size_bytes() - entry.offset) {
      return Fail(Code::kTruncated, "the tar is cut off inside {}", current_.name);
    }
    next_ = entry.offset + PaddedToTarBlocks(entry.size_bytes);
    return {};
  }

  ReadWindow window_;
  uint64_t next_ = 0;
  TarOverrides pending_, current_;
};

}  // namespace

bool IsTarHeader(ByteView block) {
  if (block.size() < kTarBlockBytes) return false;
  constexpr size_t kChecksumAt = 148, kChecksumBytes = 8;
  uint64_t sum = kChecksumBytes * ' ';
  for (const uint8_t byte : block.first(kTarBlockBytes)) sum += byte;
  for (const uint8_t byte : block.subspan(kChecksumAt, kChecksumBytes)) sum -= byte;
  return TarNumber(block.subspan(kChecksumAt, kChecksumBytes)) == sum;
}

std::unique_ptr<MemberLister> ListTar(SourcePtr archive) {
  return std::make_unique<TarLister>(std::move(archive));
}

}  // namespace dumplens
