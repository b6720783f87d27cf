<?xml version="1.0" ?>
<nvidia_smi_log>
<driver_version>550.54</driver_version>
<attached_gpus>1</attached_gpus>
<gpu id="00000000:3B:00.0">
<product_name>A100</product_name>
<uuid>GPU-1a</uuid>
<minor_number>0</minor_number>
<mig_mode><current_mig>Enabled</current_mig></mig_mode>
<mig_devices><mig_device>
<index>0</index><gpu_instance_id>1</gpu_instance_id><compute_instance_id>0</compute_instance_id>
<fb_memory_usage><total>4864 MiB</total></fb_memory_usage>
</mig_device></mig_devices>
<fb_memory_usage><total>N/A</total></fb_memory_usage>
<ecc_errors><volatile><dram_uncorrectable>0</dram_uncorrectable></volatile></ecc_errors>
<remapped_rows><remapped_row_pending>No</remapped_row_pending></remapped_rows>
<gpu_recovery_action>None</gpu_recovery_action>
</gpu>
</nvidia_smi_log>
