<domain type='kvm' xmlns:q='http://libvirt.org/schemas/domain/qemu/1.0'>
  <name>guest</name><os><type>hvm</type></os>
  <memtune><hard_limit>1</hard_limit></memtune>
  <seclabel type='none' model='selinux'/>
  <devices>
    <disk type='block' device='disk'>
      <driver type='qcow2'/>
      <source dev='/dev/vdb'><seclabel relabel='no'/></source>
      <iotune><write_bytes_sec>1</write_bytes_sec></iotune>
      <transient/>
    </disk>
    <filesystem>
      <source dir='/'/>
      <readonly/>
    </filesystem>
    <interface><filterref filter='clean-traffic'/></interface>
    <hostdev/>
    <vsock/>
    <emulator>/usr/bin/qemu-kvm</emulator>
    <rng><backend model='random'>/dev/urandom</backend></rng>
    <serial type='file'><log/></serial>
  </devices>
  <q:commandline>
    <q:arg value='-sandbox'/>
    <q:arg value='off'/>
  </q:commandline>
</domain>
