<?xml version="1.0" encoding="UTF-8"?>
<configuration xmlns:xi="http://www.w3.org/2001/XInclude">
  <property name="most" value="4096" final="true"/>
  <xi:include href="file:more.xml"/>
  <xi:include href="absent.xml"><xi:fallback>
    <property>
      <name>yarn.scheduler.maximum-allocation-mb</name>
      <value>${<!-- cut -->most<![CDATA[}]]></value>
    </property>
  </xi:fallback></xi:include>
  <configuration><property><name>unread&#46;key</name><value> </value></property></configuration>
</configuration>
