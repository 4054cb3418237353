"""qemu has no SPI bus. With this in its place, luma still works the display's reset, data and backlight pins."""


class SpiDev:
    def open(self, bus, device):
        pass

    def writebytes(self, data):
        assert len(data) <= 4096, "the kernel's driver takes no more at once"

    def close(self):
        pass
