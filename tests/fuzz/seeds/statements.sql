with x(k, v) as (select id, name from v2 where id in (1, 2)) select k, upper(v) || 1.50 * k, rank() over (partition by v order by k desc) from x full join (values (1), (5)) y(k) using (k) order by 1 limit 9
select n, count(*), max(s.a), avg(price) filter (where l[0] like 'a%') from v1 group by n having sum(distinct id) between 0 and 99
select d + interval 1 day, cast(map('a', array(x)) as string) from v3 a where not exists (select 1 from v1 where id = a.id + 2) union select null, case 1 when 2 then 'x' end
select 9223372036854775807 - 1, -1e308 * 2, 7 div 2, 7 % -2, 1.25BD / 3, round(12.345, -1), abs(-2147483647), x'00ff', cast('1e3' as decimal(38, 10))
select substr('héllo', -2, 5), lpad('a', 4, 'xy'), replace('aba', 'a', ''), split('a,b', ','), 'a' rlike '^(a|b)+$', concat_ws('-', 'a', null), trim(' a ')
select date_format(timestamp '2024-05-06 07:08:09.1', 'yyyy-MM-dd HH'), date_add(date '2024-02-29', 365), date_trunc('week', '2024-05-06'), from_unixtime(1), year('0001-01-01')
select named_struct('a', 1).a, element_at(array(1, 2), -1), size(map(1, 2)), coalesce(null, 1), if(true, 'a', "b\n") /* c */ -- d
update v3 set s.a = id, l = array() where id > 5
delete from v2 where name is null; insert into v2 (id, name) values (9, 'z')
insert overwrite v1 partition (n = 1) (id) select 3
create table d.t (a int not null comment 'c', b map<string, struct<c: decimal(9, 2)>>) partitioned by (bucket(4, a)) tblproperties ('format-version' = '3'); show create table d.t; drop table d.t purge
alter table v3 add column z int default 1 after id; alter table v3 rename column n to m; alter table v3 alter column m type bigint; alter table v3 drop column x
alter table v2 add partition field month(d); alter table v2 write ordered by id desc nulls last; alter table v2 create tag g retain 3 days; select id from v2 version as of 'g'
show tables like 'v*|b'; describe extended v1; select * from v2.snapshots; explain select 1 from v1 where n = 1
not (id in (1, null) or `name` like 'a%') and at >= '2024-05-06 07:08:09' and s.a between -1.5 and 2e3
price decimal(12,2), `a b` array<struct<x: bigint>>
month(at), bucket(16, id), name
