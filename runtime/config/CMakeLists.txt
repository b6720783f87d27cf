heddle_library(config
  SOURCES defaults.cpp hadoop_settings.cpp hadoop_values.cpp hadoop_xml.cpp load.cpp names.cpp
          racks.cpp settle.cpp settle_capacities.cpp settle_preemption.cpp toml_fields.cpp
          toml_forms.cpp toml_reader.cpp toml_value.cpp toml_writer.cpp xml_file.cpp
          yarn_preemption.cpp yarn_queues.cpp yarn_reader.cpp yarn_unread.cpp
  USES heddle_protocol pugixml::pugixml tomlplusplus::tomlplusplus)
