<domain type='kvm' xmlns:q='http://libvirt.org/schemas/domain/qemu/1.0'>
  <name>guest</name><os><type>hvm</type></os>
  <memory>65536</memory>
  <seclabel type='static' model='dac'><label>+107:+107</label></seclabel>
  <devices>
    <disk type='file'><source file='root.img'/><readonly/></disk>
    <interface type='network'><bandwidth><outbound average='128'/></bandwidth></interface>
  </devices>
</domain>
