"""The peer on Spark. spark-submit runs it, with a query and where and how to write its result."""

import sys

from pyspark.sql import SparkSession


def main() -> None:
    *statements, query, file_format, output = sys.argv[1:]
    spark = SparkSession.builder.getOrCreate()
    for statement in statements:
        spark.sql(statement)
    spark.sql(query).write.format(file_format).option("header", True).save(output)
    spark.stop()


if __name__ == "__main__":
    main()
