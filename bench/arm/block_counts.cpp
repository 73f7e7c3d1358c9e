// A plug-in for QEMU 7.2's user mode that counts how often each basic block runs, in a program of one thread.
//
// The program marks the start and the end with a call of getppid. The result goes to the file that BLOCK_COUNTS names,
// a line per block: its count, its address and instructions in hexadecimal, and its function if that is in the main
// executable.

#include <cstdint>
#include <cstdlib>
#include <deque>
#include <fstream>
#include <string>
#include <vector>

// Version 1 of QEMU's interface, for which Debian has no header.
extern "C" {
struct QemuBlock;
struct QemuInstruction;
using SystemCallHook = void (*)(uint64_t plugin, unsigned cpu, int64_t number, uint64_t, uint64_t, uint64_t, uint64_t,
                                uint64_t, uint64_t, uint64_t, uint64_t);

void qemu_plugin_register_vcpu_tb_trans_cb(uint64_t plugin, void (*)(uint64_t plugin, QemuBlock*));
void qemu_plugin_register_vcpu_syscall_cb(uint64_t plugin, SystemCallHook);
void qemu_plugin_register_vcpu_tb_exec_inline(QemuBlock*, int operation, void* counter, uint64_t amount);
uint64_t qemu_plugin_tb_vaddr(const QemuBlock*);
size_t qemu_plugin_tb_n_insns(const QemuBlock*);
QemuInstruction* qemu_plugin_tb_get_insn(const QemuBlock*, size_t index);
const void* qemu_plugin_insn_data(const QemuInstruction*);
const char* qemu_plugin_insn_symbol(const QemuInstruction*);
}

namespace {

constexpr int kAddToCounter = 0;
constexpr int64_t kGetppid = 173;  // On AArch64.

struct Block {
  uint64_t count = 0;
  uint64_t address = 0;
  std::vector<uint32_t> instructions;
  const char* function = nullptr;
};

std::deque<Block> blocks;  // QEMU keeps the counters' addresses.
bool counting = false;

void on_translation(uint64_t, QemuBlock* translated) {
  Block& block = blocks.emplace_back();
  for (size_t i = 0; i < qemu_plugin_tb_n_insns(translated); ++i) {
    block.instructions.push_back(
        *static_cast<const uint32_t*>(qemu_plugin_insn_data(qemu_plugin_tb_get_insn(translated, i))));
  }
  block.address = qemu_plugin_tb_vaddr(translated);
  block.function = qemu_plugin_insn_symbol(qemu_plugin_tb_get_insn(translated, 0));
  qemu_plugin_register_vcpu_tb_exec_inline(translated, kAddToCounter, &block.count, 1);
}

void write_counts(const char* path) {
  std::ofstream file(path);
  for (const Block& block : blocks) {
    if (block.count == 0) continue;
    file << std::dec << block.count << '\t' << std::hex << block.address << '\t';
    for (const uint32_t instruction : block.instructions) file << instruction << ' ';
    file << '\t' << (block.function != nullptr ? block.function : "") << '\n';
  }
}

void on_system_call(uint64_t, unsigned, int64_t number, uint64_t, uint64_t, uint64_t, uint64_t, uint64_t, uint64_t,
                    uint64_t, uint64_t) {
  if (number != kGetppid) return;
  if (counting) write_counts(std::getenv("BLOCK_COUNTS"));
  for (Block& block : blocks) block.count = 0;
  counting = !counting;
}

}  // namespace

extern "C" {
int qemu_plugin_version = 1;

int qemu_plugin_install(uint64_t plugin, const void*, int, char**) {
  qemu_plugin_register_vcpu_tb_trans_cb(plugin, on_translation);
  qemu_plugin_register_vcpu_syscall_cb(plugin, on_system_call);
  return std::getenv("BLOCK_COUNTS") == nullptr ? 1 : 0;
}
}
