#!/bin/sh
# Hadoop's shell scripts are not published as jars. This one stands in for `hadoop`, `hdfs`,
# `mapred` and `yarn`, and picks the same main classes.
HADOOP_HOME=$(dirname "$(dirname "$(readlink -f "$0")")")
: "${HADOOP_CONF_DIR:=$HADOOP_HOME/etc/hadoop}"
. "$HADOOP_HOME/etc/hadoop/hadoop-env.sh"
if [ -f "$HADOOP_CONF_DIR/hadoop-env.sh" ]; then . "$HADOOP_CONF_DIR/hadoop-env.sh"; fi

# The jars come before the configuration: a class-data archive needs them as its prefix.
share=$HADOOP_HOME/share/hadoop
CLASSPATH="$share/common/lib/*:$share/common/*:$share/hdfs/*:$share/mapreduce/*:$share/yarn/*"
CLASSPATH=$CLASSPATH:$HADOOP_CONF_DIR
if [ -n "$HADOOP_CLASSPATH" ] && [ -n "$HADOOP_USER_CLASSPATH_FIRST" ]; then
    CLASSPATH=$HADOOP_CLASSPATH:$CLASSPATH
elif [ -n "$HADOOP_CLASSPATH" ]; then
    CLASSPATH=$CLASSPATH:$HADOOP_CLASSPATH
fi
export CLASSPATH HADOOP_HOME HADOOP_CONF_DIR JAVA_HOME

program=${0##*/}
command=$1
[ $# -gt 0 ] && shift
hadoop=org.apache.hadoop
case $program:$command in
    *:classpath)
        [ $# -eq 0 ] && exec echo "$CLASSPATH"
        main=$hadoop.util.Classpath ;;
    *:version) main=$hadoop.util.VersionInfo ;;
    hadoop:jar | yarn:jar) main=$hadoop.util.RunJar ;;
    hadoop:fs | hdfs:dfs) main=$hadoop.fs.FsShell ;;
    hadoop:job | mapred:job) main=$hadoop.mapred.JobClient ;;
    mapred:streaming)
        main=$hadoop.util.RunJar
        set -- "$share"/tools/lib/hadoop-streaming-*.jar "$@" ;;
    mapred:historyserver) main=$hadoop.mapreduce.v2.hs.JobHistoryServer ;;
    hdfs:getconf) main=$hadoop.hdfs.tools.GetConf ;;
    hdfs:namenode) main=$hadoop.hdfs.server.namenode.NameNode ;;
    hdfs:datanode) main=$hadoop.hdfs.server.datanode.DataNode ;;
    yarn:resourcemanager) main=$hadoop.yarn.server.resourcemanager.ResourceManager ;;
    yarn:nodemanager) main=$hadoop.yarn.server.nodemanager.NodeManager ;;
    yarn:app | yarn:application)
        main=$hadoop.yarn.client.cli.ApplicationCLI
        set -- "$command" "$@" ;;
    *: | *:-*)
        echo "Usage: $program COMMAND|CLASSNAME [ARGS]; the commands are listed in $0" >&2
        exit 1 ;;
    *) main=$command ;;
esac

exec "$JAVA_HOME/bin/java" -Dhadoop.home.dir="$HADOOP_HOME" $HADOOP_OPTS $HADOOP_CLIENT_OPTS \
    "$main" "$@"
