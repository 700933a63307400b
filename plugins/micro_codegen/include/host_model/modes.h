// The modes of aligned loads and stores.
#pragma once

#include "registers.h"

namespace AscendC::Reg {
enum class LoadDist {
  DIST_NORM,
  DIST_BRC_B8, DIST_BRC_B16, DIST_BRC_B32,
  DIST_UNPACK_B8, DIST_UNPACK_B16, DIST_UNPACK_B32, DIST_UNPACK4_B8,
  DIST_US_B8, DIST_US_B16,
  DIST_DS_B8, DIST_DS_B16,
  DIST_BLK,
  DIST_E2B_B16, DIST_E2B_B32,
  DIST_DINTLV_B8, DIST_DINTLV_B16, DIST_DINTLV_B32,
};

enum class StoreDist {
  DIST_NORM,
  DIST_NORM_B8, DIST_NORM_B16, DIST_NORM_B32,
  DIST_FIRST_ELEMENT_B8, DIST_FIRST_ELEMENT_B16, DIST_FIRST_ELEMENT_B32,
  DIST_PACK_B16, DIST_PACK_B32, DIST_PACK_B64, DIST_PACK4_B32,
  DIST_INTLV_B8, DIST_INTLV_B16, DIST_INTLV_B32,
};

enum class MaskDist { DIST_NORM, DIST_US, DIST_DS, DIST_PACK = DIST_US };
enum class DataCopyMode { DATA_BLOCK_COPY };
}  // namespace AscendC::Reg

namespace host_model {
using AscendC::Reg::LoadDist, AscendC::Reg::StoreDist;

enum class Pattern { kCopy, kFirst, kSpread2, kSpread4, kDouble, kHalve, kBlock, kToBlocks, kTwoRegisters };

// What a mode does, and the bytes of one element in memory; 0 stands for the register's own.
struct Mode {
  Pattern pattern;
  uint32_t unit;

  constexpr bool Suits(uint32_t size) const { return unit ? unit == size : pattern == Pattern::kCopy || size < 8; }
  constexpr uint32_t Alignment() const {
    return pattern == Pattern::kFirst ? unit : pattern == Pattern::kToBlocks ? 8 * unit : kBlockBytes;
  }
  constexpr uint32_t Spread() const { return pattern == Pattern::kSpread4 ? 4 : pattern == Pattern::kSpread2 ? 2 : 1; }
};

constexpr Mode ModeOf(LoadDist dist) {
  switch (dist) {
    case LoadDist::DIST_BRC_B8: return {Pattern::kFirst, 1};
    case LoadDist::DIST_BRC_B16: return {Pattern::kFirst, 2};
    case LoadDist::DIST_BRC_B32: return {Pattern::kFirst, 4};
    case LoadDist::DIST_UNPACK_B8: return {Pattern::kSpread2, 1};
    case LoadDist::DIST_UNPACK_B16: return {Pattern::kSpread2, 2};
    case LoadDist::DIST_UNPACK_B32: return {Pattern::kSpread2, 4};
    case LoadDist::DIST_UNPACK4_B8: return {Pattern::kSpread4, 1};
    case LoadDist::DIST_US_B8: return {Pattern::kDouble, 1};
    case LoadDist::DIST_US_B16: return {Pattern::kDouble, 2};
    case LoadDist::DIST_DS_B8: return {Pattern::kHalve, 1};
    case LoadDist::DIST_DS_B16: return {Pattern::kHalve, 2};
    case LoadDist::DIST_BLK: return {Pattern::kBlock, 0};
    case LoadDist::DIST_E2B_B16: return {Pattern::kToBlocks, 2};
    case LoadDist::DIST_E2B_B32: return {Pattern::kToBlocks, 4};
    case LoadDist::DIST_DINTLV_B8: return {Pattern::kTwoRegisters, 1};
    case LoadDist::DIST_DINTLV_B16: return {Pattern::kTwoRegisters, 2};
    case LoadDist::DIST_DINTLV_B32: return {Pattern::kTwoRegisters, 4};
    default: return {Pattern::kCopy, 0};
  }
}

constexpr Mode ModeOf(StoreDist dist) {
  switch (dist) {
    case StoreDist::DIST_NORM_B8: return {Pattern::kCopy, 1};
    case StoreDist::DIST_NORM_B16: return {Pattern::kCopy, 2};
    case StoreDist::DIST_NORM_B32: return {Pattern::kCopy, 4};
    case StoreDist::DIST_FIRST_ELEMENT_B8: return {Pattern::kFirst, 1};
    case StoreDist::DIST_FIRST_ELEMENT_B16: return {Pattern::kFirst, 2};
    case StoreDist::DIST_FIRST_ELEMENT_B32: return {Pattern::kFirst, 4};
    case StoreDist::DIST_PACK_B16: return {Pattern::kSpread2, 1};
    case StoreDist::DIST_PACK_B32: return {Pattern::kSpread2, 2};
    case StoreDist::DIST_PACK_B64: return {Pattern::kSpread2, 4};
    case StoreDist::DIST_PACK4_B32: return {Pattern::kSpread4, 1};
    case StoreDist::DIST_INTLV_B8: return {Pattern::kTwoRegisters, 1};
    case StoreDist::DIST_INTLV_B16: return {Pattern::kTwoRegisters, 2};
    case StoreDist::DIST_INTLV_B32: return {Pattern::kTwoRegisters, 4};
    default: return {Pattern::kCopy, 0};
  }
}

// The element that a load puts in a lane, or -1 for a zero.
inline int SourceOf(Mode mode, uint32_t lane, uint32_t lanes_per_block) {
  switch (mode.pattern) {
    case Pattern::kFirst: return 0;
    case Pattern::kDouble: return lane / 2;
    case Pattern::kHalve: return lane * 2;
    case Pattern::kBlock: return lane % lanes_per_block;
    case Pattern::kToBlocks: return lane / lanes_per_block;
    default: return lane % mode.Spread() ? -1 : static_cast<int>(lane / mode.Spread());
  }
}
}  // namespace host_model
