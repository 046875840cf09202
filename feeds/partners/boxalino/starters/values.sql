-- Each attribute's values, once for each language, and a row with no attribute for the language itself.
select part, attribute, value_id, language, min(label) as label, min(value) as value, min(parent_id) as parent_id
from $parts
where attribute is not null or part = 'item'
group by part, attribute, value_id, language
order by attribute, value_id, language
