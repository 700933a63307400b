// What tiling may ask of the chip.
#pragma once

#include "register/op_impl_registry.h"

namespace platform_ascendc {
enum class CoreMemType { UB };

class PlatformAscendC {
 public:
  explicit PlatformAscendC(fe::PlatFormInfos* infos) : infos_(infos) {}
  uint32_t GetCoreNumAiv() const { return infos_->cores; }
  void GetCoreMemSize(CoreMemType, uint64_t& bytes) const { bytes = infos_->ub_bytes; }

 private:
  fe::PlatFormInfos* infos_;
};
}  // namespace platform_ascendc
