/* The ioctls of KVM that set up an arm64 processor, and carry its registers. */
#include "cmd/syscalls/arm64/uapi.h"
#include "cmd/syscalls/table/ioctl/ioctl.h"

#include <linux/kvm.h>

static const struct names targets =
	NAMES("KVM_ARM_TARGET_???", N(KVM_ARM_TARGET_AEM_V8), N(KVM_ARM_TARGET_FOUNDATION_V8),
	      N(KVM_ARM_TARGET_CORTEX_A57), N(KVM_ARM_TARGET_XGENE_POTENZA),
	      N(KVM_ARM_TARGET_CORTEX_A53), N(KVM_ARM_TARGET_GENERIC_V8));

static const struct type t_processor =
	STRUCT(struct uapi_kvm_vcpu_init, (target, ENUM(targets)), (features, t_reserved));
static const struct type t_register = STRUCT(struct uapi_kvm_one_reg, (id, t_hex), (addr, t_addr));

/* clang-format off */
const struct type t_ioctl_kvm_arch = REQUESTS(t_ioctl_unknown,
	(KVM_ARM_PREFERRED_TARGET, OUT(t_processor)),
	(KVM_ARM_VCPU_INIT, IN(t_processor)),
	(KVM_GET_ONE_REG, IN(t_register)),
	(KVM_SET_ONE_REG, IN(t_register)));
/* clang-format on */
