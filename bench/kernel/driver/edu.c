/* A driver for QEMU's device "edu". Reading /proc/edu keeps it busy with the device's registers,
 * and tells how often it has read them in all. One of its two mappings is cached, as RAM would be.
 */
#include <linux/module.h>
#include <linux/pci.h>
#include <linux/proc_fs.h>
#include <linux/seq_file.h>

enum { QEMU_VENDOR = 0x1234, EDU_DEVICE = 0x11e8, TURNS = 64, WORK = 40 };

static void __iomem *registers[2];
static unsigned long reads;

static noinline u32 stir(u32 state)
{
    return state & 1 ? state * 3 + 1 : state / 2 + (u32)reads;
}

static int show(struct seq_file *file, void *unused)
{
    u32 state = 1;
    for (int turn = 0; turn < TURNS; turn++, reads++) {
        for (int i = 0; i < WORK; i++)
            state = stir(state);
        if (readl(registers[turn % 2]) & 1)
            state = stir(state);
    }
    seq_printf(file, "%lu %u\n", reads, state);
    return 0;
}

static int __init start(void)
{
    struct pci_dev *device = pci_get_device(QEMU_VENDOR, EDU_DEVICE, NULL);
    if (!device || pci_enable_device(device))
        return -ENODEV;
    registers[0] = ioremap(pci_resource_start(device, 0), PAGE_SIZE);
    registers[1] = ioremap_cache(pci_resource_start(device, 0) + PAGE_SIZE, PAGE_SIZE);
    pci_dev_put(device);
    return registers[0] && registers[1] && proc_create_single("edu", 0, NULL, show) ? 0 : -ENOMEM;
}

static void __exit stop(void)
{
    remove_proc_entry("edu", NULL);
    iounmap(registers[0]);
    iounmap(registers[1]);
}

module_init(start);
module_exit(stop);
MODULE_DESCRIPTION("Reads the registers of QEMU's device edu");
MODULE_LICENSE("Dual MIT/GPL");
