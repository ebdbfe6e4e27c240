/* Messages that between them reach each way of spelling a value. An apostrophe stands for a double quote,
 * and a caret for an apostrophe. */
#pragma once

#include "event/decoder.h"

typedef struct sample {
    const char *name;
    tarn_dialect dialect;
    tarn_event_kind kind;
    size_t row_count;
    const char *key_names; /* Each with a comma after it. */
    const char *value, *key;
} sample;

#define DECIMAL_TYPE "'type':'bytes','name':'org.apache.kafka.connect.data.Decimal'"

static const sample samples[] = {
    {"plain", TARN_PLAIN_JSON, TARN_EVENT_INSERT, 1, "",
     "{'id':-12,'at':1.5e3,'ok':true,'no':null,'s':'é\\n\\ud83d\\ude00','a':[[],[1,2.5]],'o':{'p':[{'q':{}}]}"
     "}",
     NULL},
    {"Canal's rows", TARN_CANAL, TARN_EVENT_UPDATE, 2, "id,u,",
     "{'data':[{'id':'1','u':'-1','d':'1.5','w':'1E+2','f':'1.0E-5','b':'\\u00ff','g':'\\u0000\\u0000\\u0000"
     "\\u0000\\u0001','e':'2','s':'3','t':'2024-05-06 07:08:09.1','z':'0000-00-00','h':'07:08:09','i':'1'},"
     "{'id':'2'}],'database':'d','isDdl':false,'mysqlType':{'id':'int(11) unsigned','u':'serial',"
     "'d':'decimal(38,30)','w':'decimal(65,3)','f':'float(7,4)','b':'blob','g':'point',"
     "'e':'enum(^a^^^,^\\\\n^)','s':'set(^a^,^b^)','t':'timestamp(1)','z':'date','h':'time','i':'bit(1)'},"
     "'old':[{'id':'3'},null],'pkNames':['id','u'],'sqlType':{'id':4},'table':'t','type':'UPDATE',"
     "'_tidb':{'onlyHandleKey':false}}",
     NULL},
    {"Canal's DDL", TARN_CANAL, TARN_EVENT_DDL, 0, "",
     "{'data':null,'database':'d','isDdl':true,'table':'t','type':'ALTER',"
     "'sql':'/* c */ ALTER TABLE `d`.t\\nCHANGE a b ENUM(^x^), RENAME COLUMN c TO d'}",
     NULL},
    {"Debezium with a schema", TARN_DEBEZIUM, TARN_EVENT_INSERT, 1, "id,",
     "{'schema':{'fields':[{'field':'after','fields':[{'field':'id','type':'int32','default':0},"
     "{'field':'d'," DECIMAL_TYPE ",'parameters':{'scale':'-30','connect.decimal.precision':'5'}},"
     "{'field':'w'," DECIMAL_TYPE ",'parameters':{'scale':'2','connect.decimal.precision':'60'}},"
     "{'field':'v','name':'io.debezium.data.VariableScaleDecimal'},"
     "{'field':'b','name':'io.debezium.data.Bits','parameters':{'length':'9'}},"
     "{'field':'g','name':'io.debezium.data.geometry.Point'},{'field':'u','name':'io.debezium.data.Uuid'},"
     "{'field':'y','name':'io.debezium.time.Date'},{'field':'i','name':'io.debezium.time.IsoDate'},"
     "{'field':'t','name':'io.debezium.time.Timestamp'},{'field':'n','name':'io.debezium.time.NanoTime'},"
     "{'field':'a','type':'array','items':{'type':'struct','fields':[{'field':'x','type':'double'}]}},"
     "{'field':'m','type':'map','keys':{'type':'string'},'values':{'type':'bytes'}}]},"
     "{'field':'source','name':'io.debezium.connector.mysql.Source'}]},"
     "'payload':{'after':{'id':1,'d':'AQ==','w':'/wAAAAAAAAAAAAAAAAAAAAAA','v':{'scale':3,'value':'+w=='},"
     "'b':'AQE=','g':{'wkb':'AQ=='},'u':'f81d4fae-7dec-11d0-a765-00a0c91e6bf6','y':19000,'i':'2024-05-06Z',"
     "'t':1714979289000,'n':1000,'a':[{'x':'NaN'},null],'m':{'k':'AP8='}},"
     "'source':{'db':'d','table':'t'},'op':'c'}}",
     "{'schema':{'type':'struct'},'payload':{'id':1}}"},
    {"Debezium without one", TARN_DEBEZIUM, TARN_EVENT_UPDATE, 1, "id,",
     "{'before':{'id':1},'after':{'id':2,'text':'__debezium_unavailable_value?'},'source':{'connector':"
     "'postgresql','name':'n','db':'d','schema':'s\\u00e9','table':'t'},'op':'u','ts_ms':1}",
     "{'id':2}"},
    {"Debezium's marker", TARN_DEBEZIUM, TARN_EVENT_CONTROL, 0, "",
     "{'status':'END','id':'5','event_count':2}", NULL},
    {"Maxwell", TARN_MAXWELL, TARN_EVENT_UPDATE, 1, "id,",
     "{'database':'d','table':'t','type':'update','ts':1,'data':{'id':1,'x':1.25,'s':['a'],'j':{'k':null,"
     "'l':'m'}},'old':{'id':0}}",
     "{'database':'d','table':'t','pk.id':1}"},
};
