<!-- Serves Hive's s3:// and s3a:// from AWS_ENDPOINT_URL. -->
<configuration>
  <property><name>fs.s3.impl</name><value>org.apache.hadoop.fs.s3a.S3AFileSystem</value></property>
  <property><name>fs.s3a.endpoint</name><value>${env.AWS_ENDPOINT_URL}</value></property>
  <property><name>fs.s3a.endpoint.region</name><value>us-east-1</value></property>
  <property><name>fs.s3a.path.style.access</name><value>true</value></property>
  <property><name>fs.s3a.aws.credentials.provider</name><value>com.amazonaws.auth.EnvironmentVariableCredentialsProvider</value></property>
</configuration>
