#include "core/graph/scope_view.h"

#include <algorithm>

#include "core/base/text.h"

namespace dumplens::graph {
namespace {

// How many of `count` children each shown item stands for: 1, 100 or 10,000.
uint32_t RangeSize(uint32_t count) {
  uint32_t size = 1;
  while ((count + size - 1) / size > kMaxShownChildren) size *= 100;
  return size;
}

Item AllChildren(const ScopeTree& tree, TreeId id) {
  return {id, 0, static_cast<uint32_t>(tree.Children(id).size())};
}

// Adds the ranges of `inner.id` that lead down to `inner`, the innermost first.
void AddEnclosingRanges(const ScopeTree& tree, Item inner, std::vector<Item>& items) {
  const size_t position = items.size();
  Item range = AllChildren(tree, inner.id);
  for (uint32_t size = RangeSize(range.count); size > 1; size = RangeSize(range.count)) {
    const uint32_t skipped = (inner.first - range.first) / size * size;
    range = {inner.id, range.first + skipped, std::min(size, range.count - skipped)};
    items.insert(items.begin() + static_cast<std::ptrdiff_t>(position), range);
  }
}

void AddToBundle(Bundle& bundle, const Edge& input) {
  ++bundle.count;
  if (input.is_control) return;
  if (bundle.is_control) bundle.producer = input.node;
  if (bundle.producer != input.node) bundle.producer.reset();
  bundle.is_control = false;
}

}  // namespace

std::string LabelOf(const ScopeTree& tree, Item item) {
  if (!item.is_range()) return std::string(tree[item.id].label);
  return fmt::format("[{}-{}]", item.first + 1, item.first + item.count);
}

std::string PathOf(const ScopeTree& tree, Item item) {
  std::string path = tree.Path(item.id);
  if (!item.is_range()) return path;
  return path + (path.empty() ? "" : "/") + LabelOf(tree, item);
}

std::optional<Item> FindItem(const ScopeTree& tree, std::string_view path) {
  if (const auto id = tree.FindPath(path)) return Item{*id};
  const std::string_view label = LastSegment(path);
  if (!label.starts_with('[') || !label.ends_with(']')) return std::nullopt;
  const auto ends = Split(label.substr(1, label.size() - 2), '-');
  const auto id = tree.FindPath(path.substr(0, path.size() - label.size()));
  if (!id || ends.size() != 2) return std::nullopt;
  const auto first = ParseUnsigned(ends[0]);
  const auto last = ParseUnsigned(ends[1]);
  if (!first || !last || *first == 0 || *first > *last || *last > tree.Children(*id).size()) {
    return std::nullopt;
  }
  return Item{*id, static_cast<uint32_t>(*first - 1), static_cast<uint32_t>(*last - *first + 1)};
}

TreeRange RangeOf(const ScopeTree& tree, Item item) {
  if (!item.is_range()) return tree.Subtree(item.id);
  const auto children = tree.Children(item.id).subspan(item.first, item.count);
  return {children.front(), tree[children.back()].end};
}

std::vector<Item> ChildrenOf(const ScopeTree& tree, Item item) {
  if (!item.is_range()) item = AllChildren(tree, item.id);
  const uint32_t size = RangeSize(item.count);
  std::vector<Item> children;
  for (uint32_t at = 0; at < item.count; at += size) {
    children.push_back(size == 1 ? Item{tree.Children(item.id)[item.first + at]}
                                 : Item{item.id, item.first + at, std::min(size, item.count - at)});
  }
  return children;
}

std::vector<Item> AncestorsOf(const ScopeTree& tree, Item item) {
  std::vector<Item> ancestors;
  if (item.is_range()) {
    AddEnclosingRanges(tree, item, ancestors);
    std::erase_if(ancestors, [&](Item range) { return range.count <= item.count; });
    if (item.id != kRoot) ancestors.push_back({item.id});
  }
  for (TreeId id = item.id; id != kRoot; id = tree[id].parent) {
    const TreeId parent = tree[id].parent;
    const auto siblings = tree.Children(parent);
    const auto position = std::lower_bound(siblings.begin(), siblings.end(), id) - siblings.begin();
    AddEnclosingRanges(tree, {parent, static_cast<uint32_t>(position), 1}, ancestors);
    if (parent != kRoot) ancestors.push_back({parent});
  }
  std::reverse(ancestors.begin(), ancestors.end());
  return ancestors;
}

Wiring WiringOf(const ScopeTree& tree, std::span<const Item> children) {
  Wiring wiring{{}, std::vector<uint32_t>(children.size()), std::vector<uint32_t>(children.size())};
  if (children.empty()) return wiring;
  std::vector<TreeId> starts;
  for (const Item child : children) starts.push_back(RangeOf(tree, child).first);
  const TreeRange all{starts.front(), RangeOf(tree, children.back()).end};

  std::vector<Bundle> incoming;  // By the child that they come from.
  for (uint32_t to = 0; to < children.size(); ++to) {
    const TreeRange own = RangeOf(tree, children[to]);
    incoming.assign(children.size(), {});
    for (const Edge& input : tree.inputs().Of(own.first, own.end)) {
      if (own.Contains(input.node)) continue;
      if (all.Contains(input.node)) {
        const auto after = std::upper_bound(starts.begin(), starts.end(), input.node);
        AddToBundle(incoming[static_cast<size_t>(after - starts.begin()) - 1], input);
      } else {
        ++wiring.outer_inputs[to];
      }
    }
    for (const Edge& consumer : tree.consumers().Of(own.first, own.end)) {
      if (!all.Contains(consumer.node)) ++wiring.outer_outputs[to];
    }
    for (uint32_t from = 0; from < children.size(); ++from) {
      const Bundle& bundle = incoming[from];
      if (bundle.count == 0) continue;
      wiring.bundles.push_back({from, to, bundle.count, bundle.is_control, bundle.producer});
    }
  }
  return wiring;
}

}  // namespace dumplens::graph
