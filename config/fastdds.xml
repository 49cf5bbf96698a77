<?xml version="1.0" encoding="UTF-8"?>
<!-- For the camera DRIVER's process: FASTRTPS_DEFAULT_PROFILES_FILE=/path/to/fastdds.xml
     From Kilted on, the variable is FASTDDS_DEFAULT_PROFILES_FILE.
     Fast DDS's shared-memory segment holds 512 kB, less than one 640x480 depth frame, so a best-effort publisher
     overwrites most frames before they are read. The built-in transports stay as they are. -->
<profiles xmlns="http://www.eprosima.com/XMLSchemas/fastRTPS_Profiles">
  <transport_descriptors>
    <transport_descriptor>
      <transport_id>large_shared_memory</transport_id>
      <type>SHM</type>
      <segment_size>16777216</segment_size>
    </transport_descriptor>
  </transport_descriptors>
  <participant profile_name="large_images" is_default_profile="true">
    <rtps>
      <userTransports>
        <transport_id>large_shared_memory</transport_id>
      </userTransports>
      <!-- A node that starts with the driver, and misses its first announcements, would wait 3 s for the next. -->
      <builtin>
        <discovery_config>
          <initialAnnouncements>
            <count>30</count>
          </initialAnnouncements>
        </discovery_config>
      </builtin>
    </rtps>
  </participant>
</profiles>
